import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade():
    op.add_column("shop_item", sa.Column("price", sa.Integer))


def downgrade():
    op.drop_column("shop_item", "price")
