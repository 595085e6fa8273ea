"""The `rollcall` command. Each subcommand imports what it needs, so that `--help` is quick."""

import gc
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

DataDir = Annotated[
    Path | None,
    typer.Option(help="Holds the database, files and checkpoints.", show_default="./rollcall-data"),
]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"rollcall {version('rollcall')}")
        raise typer.Exit


@app.callback()
def main(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """A self-hosted, OpenAI-compatible server for agent reinforcement fine-tuning."""


@app.command()
def serve(
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[int | None, typer.Option(help="0 picks a free one.", show_default="8000")] = None,
    data_dir: DataDir = None,
    no_worker: Annotated[
        bool, typer.Option("--no-worker", help="Leave the jobs to `rollcall worker`.")
    ] = False,
) -> None:
    """Run the API, one worker and inference."""
    gc.disable()  # until the API answers: collecting among the imports frees nothing, and slows the start
    # httpx would import its own command line, and with it rich and pygments. It can do without.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    from rollcall_server.cli.server import run_server
    from rollcall_server.settings import load_settings

    run_server(load_settings(host=host, port=port, data_dir=data_dir), with_worker=not no_worker)


@app.command()
def worker(data_dir: DataDir = None) -> None:
    """Run one more worker, on the data folder of a server on this machine."""
    from rollcall_server.cli.children import RUNNER, module_command, require_worker_packages
    from rollcall_server.settings import load_settings

    settings = load_settings(data_dir=data_dir)
    require_worker_packages()
    print(f"Waiting for jobs in {settings.data_dir}", flush=True)
    os.execve(sys.executable, module_command(RUNNER), settings.child_environment())


@app.command()
def demo(
    data_dir: DataDir = None,
    seed: Annotated[int, typer.Option(help="Decides the tasks and the sampling.")] = 0,
    steps: Annotated[int | None, typer.Option(min=1, help="Training steps.", show_default="4")] = None,
) -> None:
    """Train a small agent through the public API, and show it before and after."""
    from rollcall_server.cli.demo import run_demo
    from rollcall_server.settings import load_settings

    options = [f"--seed={seed}", *([f"--steps={steps}"] if steps else [])]
    raise typer.Exit(run_demo(load_settings(data_dir=data_dir), options))
