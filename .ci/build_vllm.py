"""Build a vLLM that runs on an x86-64 CPU, for tests, and print the path of its `vllm` program.

vLLM's wheel has CUDA kernels only, and its own CPU build fetches oneDNN and Triton from outside the
package index. So this takes the official wheel, compiles the AVX2 kernels of the official source
release, and lets x86 use the Triton-free model runner that vLLM has for other CPUs. The HTTP server,
scheduler, prefix cache and adapter manager stay as released. Upstream does not support this mix: it is
not for production.

The build takes about ten minutes of one core and 2.4 GB, and is kept in the user's cache folder.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

VERSION = "0.35.0"
TORCH = "torch==2.13.0"
KERNELS = """
    activation block_table cpu_attn cpu_fused_moe cpu_isa dynamic_4bit_int_moe_cpu fp8_quant input_batch
    layernorm mamba_cpu mla_decode pos_encoding sampling_kernels sgl-kernels/fla spec_decode_utils
    torch_bindings utils
""".split()  # noqa: SIM905
MACROS = [
    "VLLM_CPU_EXTENSION",
    "VLLM_NUMA_DISABLED",
    "VLLM_STANDALONE_CPU_MRV2",
    "TORCH_EXTENSION_NAME=_C_AVX2",
    "Py_LIMITED_API=3",
]


def run(*command, **options):
    # Standard output is kept for the one line that the caller reads.
    subprocess.run([str(part) for part in command], check=True, stdout=sys.stderr, **options)


def rewrite(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), flags=re.MULTILINE)
    if not count:
        sys.exit(f"{path} no longer holds {pattern!r}: adapt this script to vLLM {VERSION}.")
    path.write_text(text)


def fetch_source(pip, scratch):
    run(*pip, "install", TORCH, "setuptools==78.1.1", "setuptools-scm", "setuptools-rust", "wheel")
    metadata_only = {**os.environ, "VLLM_TARGET_DEVICE": "empty", "VLLM_VERSION_OVERRIDE": VERSION}
    options = ["--no-deps", "--no-build-isolation", "--no-binary=vllm", f"--dest={scratch}"]
    run(*pip, "download", *options, f"vllm=={VERSION}", env=metadata_only)
    run("tar", "-xzf", scratch / f"vllm-{VERSION}.tar.gz", "-C", scratch)
    return scratch / f"vllm-{VERSION}"


def install_wheel(pip, source, packages):
    run(*pip, "install", TORCH, "numba==0.65.0", "-r", source / "requirements" / "common.txt")
    run(*pip, "install", "--no-deps", f"vllm=={VERSION}")
    run(*pip, "uninstall", "--yes", "triton")
    platform = packages / "vllm" / "platforms" / "cpu.py"
    rewrite(platform, r"(?<=== CpuArchEnum\.X86 and )not HAS_TRITON:", "False:")
    rewrite(platform, r"(?<=return not HAS_TRITON) and .*X86$", "")
    rewrite(platform, r"torch\.cpu\._is_avx512_supported\(\):", "False:")


def compile_kernels(python, folder, packages):
    run(python, "generate_cpu_attn_dispatch.py", cwd=folder)
    # These operators are oneDNN's.
    rewrite(folder / "torch_bindings.cpp", r"^  // Quantization\n(?:.*\n)*?#endif.*\n", "")

    torch = packages / "torch"
    headers = [
        folder.parent,
        Path(sys.base_prefix, "include", "python{}.{}".format(*sys.version_info)),
        torch / "include",
        torch / "include/torch/csrc/api/include",
    ]
    compiler = ["g++", "-std=c++20", "-O2", "-w", "-fPIC", "-fopenmp", "-mavx2", "-mf16c"]
    compiler += [f"-I{path}" for path in headers] + [f"-D{macro}" for macro in MACROS]

    # Parsing torch's headers is most of each file's time, so it is done once.
    (folder / "torch_all.h").write_text("#include <torch/all.h>\n")
    run(*compiler, "-x", "c++-header", "torch_all.h", cwd=folder)

    def build(kernel):
        run(*compiler, "-include", "torch_all.h", "-c", f"{kernel}.cpp", cwd=folder)

    with ThreadPoolExecutor(int(os.environ.get("MAX_JOBS", 2))) as pool:
        list(pool.map(build, KERNELS))
    libraries = [f"-L{torch / 'lib'}", "-ltorch", "-ltorch_cpu", "-lc10"]
    extension = packages / "vllm" / "_C_AVX2.abi3.so"
    run("g++", "-shared", "-fopenmp", *folder.glob("*.o"), *libraries, "-o", extension)


def main():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = cache / "rollcall-tests" / "vllm"
    recipe = hashlib.sha256(Path(__file__).read_bytes() + sys.version.encode()).hexdigest()
    stamp = home / "built-from"
    if not stamp.exists() or stamp.read_text() != recipe:
        shutil.rmtree(home, ignore_errors=True)
        venv.create(home, with_pip=True)
        python = home / "bin" / "python"
        pip = [python, "-m", "pip", "--quiet"]
        packages = next(home.glob("lib/python*/site-packages"))
        with tempfile.TemporaryDirectory() as scratch:
            source = fetch_source(pip, Path(scratch))
            install_wheel(pip, source, packages)
            compile_kernels(python, source / "csrc" / "cpu", packages)
        stamp.write_text(recipe)
    print(home / "bin" / "vllm")


if __name__ == "__main__":
    main()
