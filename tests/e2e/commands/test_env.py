"""`env` gives a command variables, but none that pgsandbox, libpq or the loader reads."""


def test_variables_are_added_or_replaced_as_given(db, shared_home, tmp_path):
    env = {"NODE_ENV": "test", "LANG": "a b=c\né", "EMPTY": "", "PORT": 3000, "CI": True,
           "PG_POOL": "2"}
    result = db.ok("run_repo_command", repoPath=str(tmp_path), command=["printenv", *env], env=env)
    assert result["stdout"] == "test\na b=c\né\n\n3000\ntrue\n2\n"
    values = ['{"a": 1}', '"quoted"', "null", "1.10"]
    envelope = shared_home.envelope(
        "run-repo-command", "--database-id", db.id, "--repo-path", str(tmp_path),
        *(f"--env=V{i}={value}" for i, value in enumerate(values)),
        "--", "printenv", "V0", "V1", "V2", "V3")
    assert envelope["result"]["stdout"].splitlines() == values


REFUSED = [
    *((name, "x", "pgsandbox") for name in
      ("DATABASE_URL", "PGSANDBOX_LEASE_URL", "PGSANDBOX_ISOLATION", "PATH", "HOME", "TMPDIR")),
    *((name, "x", "libpq") for name in ("PGHOST", "PGSERVICE", "PGOPTIONS", "PGCONNECT_TIMEOUT")),
    *((name, "x", "loader") for name in ("LD_PRELOAD", "LD_LIBRARY_PATH", "GLIBC_TUNABLES")),
    *((name, "x", "letters") for name in ("", "PGHOST=x", "1A", "A" * 65)),
    ("A", None, "a string"), ("A", ["x"], "a string"), ("ALIAS", "x", "URL"),
    ("SHADOW", "x", "URL"), ("OTHER", "postgres://u:hunter2@db.invalid/x", "connection string")]


def test_refused_variables_stop_the_command(db, tmp_path):
    for name, value, reason in REFUSED:
        extra = {"extraDatabases": [name]} if name == "SHADOW" else {}
        error = db.error("run_repo_command", repoPath=str(tmp_path), command=["touch", "ran"],
                         env={name: value}, databaseUrlEnvNames=["ALIAS"], **extra)
        assert error["code"] == "invalid_arguments" and reason in error["message"], name
        assert "hunter2" not in str(error) and not (tmp_path / "ran").exists()
