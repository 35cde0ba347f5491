"""Callers of `pgsandbox serve` that hold named tokens."""
import copy
import uuid


def holder(home, web, *flags):
    """Creates a token with a new name, and returns a client of `web` that presents it."""
    client = copy.copy(web)
    client.name = "t" + uuid.uuid4().hex[:12]
    client.token = home.run("token", "create", client.name, *flags, check=True).stdout.strip()
    return client
