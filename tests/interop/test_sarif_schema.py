"""check_migration's SARIF is valid by the schema that Microsoft's SARIF tools for Node carry."""
import json
import subprocess

from cases.shop import INDEX, SCHEMA, SEED
from sample_projects import MODULES
from support.harness import TIMEOUT

VALIDATE = """
const load = require("module").createRequire(process.argv[1] + "/package.json");
const ajv = new (load("ajv"))({ schemaId: "id", allErrors: true, format: "full" });
ajv.addMetaSchema(load("ajv/lib/refs/json-schema-draft-04.json"));
ajv.validate(load("./lib/schemas/sarif-2.1.0-rtm.5.json"),
             JSON.parse(require("fs").readFileSync(0, "utf8")));
console.log(JSON.stringify(ajv.errors ?? []));
"""


def violations(log):
    return json.loads(subprocess.run(
        ["node", "-e", VALIDATE, MODULES / "@microsoft/jest-sarif"], input=json.dumps(log),
        capture_output=True, text=True, check=True, timeout=TIMEOUT).stdout)


def test_every_kind_of_entry_is_valid(db, shared_home, tmp_path):
    db.sql(SCHEMA + SEED)
    path = tmp_path / "1 é [new].sql"
    path.write_text(f"{INDEX};\n-- pgsandbox: accept data_loss meant\nTRUNCATE history;\n"
                    "-- pgsandbox: accept nothing")
    for flags, count in ((["--sql-file", path, "--down-sql", "OOPS"], 4),
                         (["--sql-file", path.name, "--accept", "blocking_index_build small"], 3),
                         (["--sql", "CREATE TABLE other ()"], 0)):
        log = json.loads(shared_home.run("check-migration", "--database-id", db.id, "--format",
                                         "sarif", *flags, cwd=tmp_path).stdout)
        assert violations(log) == [] and len(log["runs"][0]["results"]) >= count
    log["runs"][0]["results"].append({"level": "notice"})
    assert violations(log), "the validator would let anything through"
