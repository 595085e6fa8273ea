"""The vLLM servers that the settings name, or the program that a worker would start."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from rollcall_server.cli import children
from rollcall_server.doctor.findings import Finding
from rollcall_server.doctor.machine import PROGRAM_SECONDS
from rollcall_server.settings import Settings

_REQUEST_SECONDS = 10
_IMPOSSIBLE_ADAPTER = {"peft_type": "LORA", "r": 100_000, "lora_alpha": 1, "target_modules": ["q_proj"]}


def check_server(settings: Settings, url: str) -> Finding:
    key = settings.vllm_api_key
    headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
    with httpx.Client(base_url=url, headers=headers, timeout=_REQUEST_SECONDS, trust_env=False) as http:
        try:
            http.get("/health").raise_for_status()
            listed = http.get("/v1/models")
            if listed.status_code in (401, 403):
                return Finding("fail", "It refuses the key.", "Set ROLLCALL_VLLM_API_KEY to its --api-key.")
            bases = [card for card in listed.raise_for_status().json()["data"] if not card.get("parent")]
            serves = "It serves " + ", ".join(
                f"{card['id']} ({card['max_model_len']:,} tokens)" for card in bases
            )
            return _check_adapters(settings, http, serves)
        except httpx.TransportError as error:  # its text can quote a header
            detail = f"It does not answer ({type(error).__name__})."
        except httpx.HTTPStatusError as error:
            detail = f"It answers {error.response.status_code} at {error.request.url.path}."
        except (ValueError, LookupError, TypeError):
            detail = "It does not answer as vLLM does."
    return Finding("fail", detail, "Check ROLLCALL_VLLM_URL, and vLLM's log.")


def _check_adapters(settings: Settings, http: httpx.Client, serves: str) -> Finding:
    """Offers an adapter that vLLM must refuse. Its reason shows how far it got."""
    root = settings.adapter_root
    sharing = "Let the worker and vLLM share ROLLCALL_ADAPTER_DIR, at the same path."
    if not root.is_dir():
        return Finding("warn", f"{serves}. Adapters were not tried, because there is no {root} yet.", sharing)
    with TemporaryDirectory(prefix="doctor-", dir=root) as name:
        folder = Path(name)
        (folder / "adapter_config.json").write_text(json.dumps(_IMPOSSIBLE_ADAPTER))
        (folder / "adapter_config.json").chmod(0o644)  # vLLM may run as another user
        folder.chmod(0o755)
        reply = http.post("/v1/load_lora_adapter", json={"lora_name": folder.name, "lora_path": name})
    if rank := re.search(r"max_lora_rank (\d+)", reply.text):
        return Finding("ok", f"{serves}, and loads adapters up to rank {rank[1]} from {root}.")
    if folder.name in reply.text:
        return Finding("fail", f"{serves}, but cannot read {root}.", sharing)
    fix = "Start it with --enable-lora and VLLM_ALLOW_RUNTIME_LORA_UPDATING=1."
    return Finding("fail", f"{serves}, but does not load adapters.", fix)


def check_program(settings: Settings) -> Finding:
    if settings.sampler == "local" or children.missing_worker_packages():
        return Finding("ok", "Not in use on this machine.")
    name, *arguments = shlex.split(settings.vllm_command or "vllm")
    beside_python = None if settings.vllm_command else shutil.which(name, path=Path(sys.executable).parent)
    program = beside_python or shutil.which(name)
    fix = "Install vLLM in an environment of its own and set ROLLCALL_VLLM_COMMAND, or set ROLLCALL_VLLM_URL."
    is_required = (
        settings.sampler == "vllm" or settings.vllm_command or settings.vllm_device not in (None, "auto")
    )
    if program is None and is_required:
        return Finding("fail", f"There is no program '{name}'.", fix)
    if program is None and "cpu" in settings.devices:
        return Finding("ok", "Not installed, and not needed on a CPU.")
    if program is None:
        return Finding("warn", "Not installed, so a GPU would use the slower built-in sampler.", fix)
    run = subprocess.run(
        [program, *arguments, "--version"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PROGRAM_SECONDS,
    )
    last_line = (run.stderr if run.returncode else run.stdout).strip().rpartition("\n")[2]
    if run.returncode:
        return Finding("fail", f"{program} ends with status {run.returncode}: {last_line}", fix)
    return Finding("ok", f"{program} runs, and is version {last_line}.")
