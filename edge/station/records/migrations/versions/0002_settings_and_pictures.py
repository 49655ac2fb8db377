"""Adds the settings that outlast a start, finds records by their picture, and tells a watched name's parts apart."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "settings", sa.Column("name", sa.Text, primary_key=True), sa.Column("value", sa.JSON, nullable=False)
    )
    op.create_index("records_by_picture", "records", ["image_sha256", "id"])
    op.add_column("watched_files", sa.Column("content", sa.Text))
    op.add_column("watched_files", sa.Column("first_stamp", sa.Text))
