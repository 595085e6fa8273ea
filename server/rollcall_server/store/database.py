"""Connections, transactions, the clock and migrations."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Double, create_engine, event, inspect, text
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.functions import FunctionElement

from rollcall_server.bundled import bundled
from rollcall_server.settings import Settings
from rollcall_server.store.blobs import Blobs


class Store:
    """Opening a store makes its folder and brings its database up to date. Safe to share among threads."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SystemExit(f"Cannot make the data folder {settings.data_dir}: {error.strerror}.") from None
        self.blobs = Blobs(settings.data_dir / "blobs")
        self.engine = create_engine(
            settings.database_url or f"sqlite:///{settings.data_dir / 'rollcall.db'}",
            json_serializer=lambda value: valid_text(json.dumps(value, ensure_ascii=False)),
            max_overflow=-1,  # writers waiting for their turn must not take the connections from readers
            hide_parameters=True,  # they may hold header values
        )
        _create_private(Path(str(self.engine.url.database)))
        event.listen(self.engine, "connect", _configure_sqlite)
        event.listen(self.engine, "begin", _begin_sqlite)
        self._writer = self.engine.execution_options(writes=True)
        self._migrate()

    @contextmanager
    def read(self) -> Iterator[Session]:
        """One consistent view. It never waits for a writer."""
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. All other writers wait for it, so do nothing slow inside."""
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def check(self) -> None:
        """Raises if the database cannot be reached."""
        with self.read() as session:
            session.execute(text("SELECT 1"))

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> None:
        known = sorted(path.name.partition("_")[0] for path in bundled("migrations/versions").glob("*.py"))
        # SQLite does not wait for a busy database while it switches a new one to WAL, so starts take turns.
        with (self.settings.data_dir / "start.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with self.engine.connect() as connection:
                current = _revision(connection)
            if current is not None and current not in known:
                raise SystemExit("The database was written by a newer version of Rollcall. Upgrade this one.")
            if current != known[-1]:
                with self._writer.begin() as connection:
                    _upgrade(connection)


def valid_text(value: str) -> str:
    """Replaces lone surrogates, which no database and no JSON reply can hold."""
    return value.encode(errors="replace").decode()


class DatabaseTime(FunctionElement[float]):
    """Unix seconds on the database's clock, which is the one clock that all workers share."""

    type = Double()
    inherit_cache = True


@compiles(DatabaseTime, "sqlite")
def _sqlite_time(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


def _create_private(database: Path) -> None:
    """It holds header values, and its folder may be open to all. SQLite's journals inherit the mode."""
    try:
        with suppress(FileExistsError):
            database.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise SystemExit(f"Cannot make the database {database}: {error.strerror}.") from None


def _configure_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # `_begin_sqlite` starts the transactions, not the driver
    for pragma in ("busy_timeout = 30000", "journal_mode = WAL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads before it takes the write lock fails at once if another wrote meanwhile.
    connection.exec_driver_sql(
        "BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN"
    )


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _upgrade(connection: Connection) -> None:
    # Imported late: most starts find the database up to date.
    from alembic.command import upgrade
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    upgrade(config, "head")
