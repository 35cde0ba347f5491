import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade():
    op.execute("SET lock_timeout = '5s'")
    op.add_column("shop_item", sa.Column("stock", sa.Integer, nullable=False, server_default="0"))
    with op.get_context().autocommit_block():
        op.create_index("item_stock", "shop_item", ["stock"], postgresql_concurrently=True)


def downgrade():
    op.drop_column("shop_item", "stock")
