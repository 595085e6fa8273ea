"""`python -m rollcall_server.cli` is the `rollcall` command."""

from rollcall_server.cli import app

app(prog_name="rollcall")
