"""Brings a database's tables up to date."""

from sqlalchemy import Connection, inspect, text

from rollcall_server.bundled import bundled


def is_current(connection: Connection) -> bool:
    known, current = known_revisions(), revision(connection)
    if current is not None and current not in known:
        raise SystemExit("The database was written by a newer version of Rollcall. Upgrade this one.")
    return current == known[-1]


def upgrade(connection: Connection, target: str = "head") -> None:
    # Imported late: most starts find the database up to date.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    command.upgrade(config, target)


def known_revisions() -> list[str]:
    return sorted(path.name.partition("_")[0] for path in bundled("migrations/versions").glob("*.py"))


def revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    current: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return current
