"""A test suite that takes a lease for each test. It runs as a command, and prints its times.

Arguments: the number of tests, the seconds that each takes, and the number of processes.
"""
import http.client
import json
import multiprocessing
import os
import sys
import time
import urllib.parse

import psycopg2

LEASES = urllib.parse.urlsplit(os.environ["PGSANDBOX_LEASE_URL"])


def request(method: str, path: str) -> dict:
    connection = http.client.HTTPConnection(LEASES.netloc)
    connection.request(method, LEASES.path + path)
    response = connection.getresponse()
    answer = json.load(response)
    connection.close()
    assert response.status == 200, answer
    return answer


def test(seconds: float) -> tuple[float, float]:
    """The wait for the lease, and the whole test, in ms. A test of no length does not connect."""
    start = time.perf_counter()
    lease = request("POST", "")
    leased = time.perf_counter()
    if seconds:
        connection = psycopg2.connect(lease["url"])
        with connection, connection.cursor() as cursor:
            cursor.execute("INSERT INTO t0 (name) VALUES ('a') RETURNING id")
            assert cursor.fetchall() == [(1,)]
        connection.close()
        time.sleep(max(0.0, leased + seconds - time.perf_counter()))
    request("DELETE", f"/{lease['id']}")
    return (leased - start) * 1000, (time.perf_counter() - start) * 1000


if __name__ == "__main__":
    with multiprocessing.Pool(int(sys.argv[3])) as pool:
        times = pool.map(test, [float(sys.argv[2])] * int(sys.argv[1]), chunksize=1)
    print(json.dumps(times), flush=True)
    sys.stdin.read()  # so that the caller can look at the processes that serve the leases
