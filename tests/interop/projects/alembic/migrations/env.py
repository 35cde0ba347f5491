import os

from alembic import context
from sqlalchemy import engine_from_config

# The usual way, in which a % in the URL is an error.
context.config.set_main_option("sqlalchemy.url", os.environ["DATABASE_URL"])
engine = engine_from_config(context.config.get_section("alembic"))
assert engine.url.drivername == "postgresql+psycopg2"

with engine.connect() as connection:
    context.configure(connection=connection)
    with context.begin_transaction():
        context.run_migrations()
