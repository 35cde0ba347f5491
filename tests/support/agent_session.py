"""A short piece of an agent's work, by which the size of replies is judged."""
import json

SCHEMA = """
CREATE TABLE customers (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    email text NOT NULL UNIQUE, name text NOT NULL, country text, is_active boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now());
CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer_id bigint NOT NULL REFERENCES customers, status text NOT NULL, total numeric(10,2));
INSERT INTO customers (email, name, country, is_active)
    SELECT 'user' || n || '@example.com', 'User ' || n, 'NZ', true FROM generate_series(1, 200) n;
INSERT INTO orders (customer_id, status, total)
    SELECT 1 + n % 200, 'paid', n / 10.0 FROM generate_series(1, 2000) n;
ANALYZE customers, orders"""
QUERY = """SELECT name, sum(total) FROM customers c JOIN orders ON customer_id = c.id
           WHERE status = 'paid' GROUP BY c.id ORDER BY 2 DESC LIMIT 10"""
MIGRATION = "ALTER TABLE orders ADD note text; CREATE INDEX ON orders (customer_id)"
# Twelve passing tests, coloured as vitest colours them.
TESTS = r"""#!/bin/sh
for n in $(seq 12); do
    printf ' \033[32m✓\033[39m tests/orders.test.js\033[2m > \033[22mcase %s' "$n"
    printf ' \033[32m4\033[2mms\033[22m\033[39m\n'
done
printf '\033[2m Tests \033[22m \033[1m\033[32m12 passed\033[39m\033[22m\033[90m (12)\033[39m\n'
"""


def replies(mcp, repo):
    """Returns each call's text, which is what a model reads, by the name of its tool."""
    texts = {}

    def call(tool, **arguments):
        result = mcp.response(mcp.begin(tool, **arguments))["result"]
        texts[tool] = result["content"][0]["text"]
        assert not result["isError"], texts[tool]
        return json.loads(texts[tool])["result"]

    repo.mkdir(exist_ok=True)
    (repo / "test.sh").write_text(TESTS)
    (repo / "test.sh").chmod(0o755)
    sandbox = {"databaseId": call("create_database")["databaseId"]}
    try:
        assert mcp.call("run_sql", sql=SCHEMA, **sandbox)["ok"]
        call("describe_table", table="customers", **sandbox)
        call("run_sql", sql="SELECT * FROM customers ORDER BY id LIMIT 20", **sandbox)
        call("explain_query", sql=QUERY, analyze=True, **sandbox)
        call("run_repo_command", repoPath=str(repo), command=["./test.sh"], **sandbox)
        call("check_migration", sql=MIGRATION, failOn="never", **sandbox)
    finally:
        assert mcp.call("delete_database", **sandbox)["ok"]
    return texts


def size(texts):
    return sum(len(text.encode()) for text in texts.values())
