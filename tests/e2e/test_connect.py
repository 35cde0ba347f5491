"""The wait for a server on this machine, which is our own and not libpq's."""
import socket

import pytest

from harness import Home


@pytest.mark.parametrize("query", ["", "?connect_timeout=2"])
def test_a_server_that_never_answers_is_given_up(query):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://admin:secret@127.0.0.1:{silent.getsockname()[1]}/postgres{query}"
        with Home(PGSANDBOX_ADMIN_DATABASE_URL=url) as home:
            (error,) = home.envelope("list-databases")["errors"]
    assert error["code"] == "postgres_connection_failed"
    assert error["message"].endswith("timeout expired")
