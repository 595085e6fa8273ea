"""Workers, and what decides whether a job fits one."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("devices", sa.JSON(), nullable=False),
        sa.Column("max_parameters", INTEGER, nullable=False),
        sa.Column("model_dirs", sa.JSON(), nullable=False),
        sa.Column("created_at", INTEGER, nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
    storage = op.create_table(
        "storage",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("location", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_storage"),
    )
    op.bulk_insert(storage, [{"id": f"storage_{secrets.token_hex(12)}"}])
    op.add_column("jobs", sa.Column("parameters", INTEGER))
    op.add_column("jobs", sa.Column("status_since", INTEGER))
    op.add_column("jobs", sa.Column("waiting_reason", sa.Text()))
    op.add_column("leases", sa.Column("worker_id", sa.Text()))
