"""Follows a Dockerfile without Docker: its own steps and commands, in an empty folder and a bare environment.

The given Python stands in for the base image, so nothing that FROM brings is checked.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from string import Template

from rollcall.processes import tethered

CHECKOUT = Path(__file__).parents[2]
_IMAGE_FOLDERS = re.compile(r"/opt/(rollcall|source)|/var/lib/rollcall")
_IMAGE_USER = "10001"
_IS_ROOT = os.geteuid() == 0


def instructions(dockerfile):
    text = re.sub(r"(?m)^\s*#.*\n", "", (CHECKOUT / dockerfile).read_text()).replace("\\\n", "")
    return [tuple(line.split(maxsplit=1)) for line in text.splitlines() if line.strip()]


def open_python():
    """Another user may have no way into the folder of the Python that runs the tests."""
    return "/usr/bin/python3" if _IS_ROOT else sys.executable


@contextmanager
def built(dockerfile, python):
    with tempfile.TemporaryDirectory(prefix="rollcall-image-") as root:
        Path(root).chmod(0o755)
        image = Image(Path(root), python)
        for word, argument in instructions(dockerfile):
            image.follow(word, argument)
        yield image


class Image:
    def __init__(self, root, python):
        self.root = self._folder = root
        self._context = _build_context(root / "context")
        (root / "bin").mkdir()
        (root / "bin" / "python3").symlink_to(Path(python).resolve())
        self._variables = {"PATH": f"{root}/bin:/usr/bin:/bin"}
        self._as_user = []
        self._commands = {}

    def follow(self, word, argument):
        argument = _IMAGE_FOLDERS.sub(lambda match: f"{self.root}{match[0]}", argument)
        if not _IS_ROOT:
            argument = argument.replace(f"-o {_IMAGE_USER} -g {_IMAGE_USER}", "")
        match word:
            case "ENV":
                pairs = (pair.split("=", 1) for pair in shlex.split(argument))
                self._variables |= {
                    name: Template(value).substitute(self._variables) for name, value in pairs
                }
            case "WORKDIR":
                self._folder = Path(argument)
                assert self._folder.is_relative_to(self.root)
                self._folder.mkdir(parents=True, exist_ok=True)
            case "COPY":
                *sources, target = argument.split()
                assert (self._folder / target).is_relative_to(self.root)
                subprocess.run(["cp", "-R", *sources, self._folder / target], cwd=self._context, check=True)
            case "RUN":
                outside = [path for path in argument.split() if path[0] == "/" and str(self.root) not in path]
                assert not outside, f"this step would change the machine that tests it: {argument}"
                # These say where this machine finds packages.
                index = {
                    name: value for name, value in os.environ.items() if re.match("PIP_|SSL_|.*_proxy", name)
                }
                step = self.run(["/bin/sh", "-c", argument], **index)
                assert step.returncode == 0, f"{argument}\n{step.stdout}{step.stderr}"
            case "USER":
                user, group = argument.split(":")
                self._as_user = [
                    "setpriv",
                    f"--reuid={user}",
                    f"--regid={group}",
                    "--clear-groups",
                ] * _IS_ROOT
            case "HEALTHCHECK":
                self._commands[word] = ["/bin/sh", "-c", argument.partition(" CMD ")[2]]
            case "ENTRYPOINT" | "CMD":
                self._commands[word] = json.loads(argument)
            case _:
                assert word in ("FROM", "EXPOSE"), f"{word} is not followed here"

    def run(self, command, **variables):
        return subprocess.run(
            self._inside(command), env=self._variables | variables, capture_output=True, text=True
        )

    def is_healthy(self, **variables):
        return self.run(self._commands["HEALTHCHECK"], **variables).returncode == 0

    def started(self, **variables):
        """A context manager that gives the process of the image's command."""
        command = self._inside(self._commands["ENTRYPOINT"] + self._commands["CMD"])
        return tethered(command, self._variables | variables, grace_seconds=30)

    def _inside(self, command):
        return ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(self._folder), *self._as_user, *command]


def _build_context(folder):
    """What .dockerignore lets through."""
    lines = [line for line in (CHECKOUT / ".dockerignore").read_text().splitlines() if line[0] != "#"]
    assert [line for line in lines if line[0] != "!"] == ["*", "**/__pycache__"]
    for name in (line[1:] for line in lines if line[0] == "!"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(CHECKOUT / name, folder / name)
    return folder
