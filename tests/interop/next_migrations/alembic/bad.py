"""The downgrade leaves the enum behind, so the next upgrade fails."""
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade():
    op.alter_column("shop_item", "price", type_=sa.BigInteger)
    op.create_table("shop_order", sa.Column("stage", sa.Enum("new", "paid", name="stage")))


def downgrade():
    op.drop_table("shop_order")
    op.alter_column("shop_item", "price", type_=sa.Integer)
