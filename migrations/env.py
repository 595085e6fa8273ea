"""Alembic's entry point. Opening a `Store` runs it, on a connection that is already in a transaction."""

from alembic import context

from rollcall_server.store.tables import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,  # SQLite alters a table by copying it
)
context.run_migrations()
