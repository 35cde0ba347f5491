"""Rules for the source tree: what may include what, and what a verb needs before it builds."""
import json
import re
import shutil
import subprocess
from pathlib import PurePath

import pytest

from support.harness import ROOT

TOP = ["ipc", "policy", "workers", "supervisor"]

# Every folder of C source. Each includes only itself and those before it, so there is no cycle.
ORDER = """
ipc/base ipc/sql ipc/wire ipc/args

policy/enforce policy

workers/pg

workers/dump workers/dump/file
workers/dump/rows
workers/dump/mask workers/dump/subset workers/dump/reader

workers/repo/files workers/repo/detect workers/repo workers/net workers/lease

workers/admin/core workers/admin/metadata workers/admin/cluster workers/admin/server
workers/admin/dedicated workers/admin/sandbox workers/admin/session workers/admin/pool
workers/admin/cleanup workers/admin/placement workers/admin/copy workers/admin/lease
workers/admin/write workers/admin/status workers/admin

workers/sql/session workers/sql/run workers/sql/schema workers/sql/insight workers/sql/generate
workers/sql/production workers/sql/migration workers/sql/migration/breaks
workers/sql/write workers/sql workers/sql/observer

workers/exec/io workers/exec/confine workers/exec/undo workers/exec/resolver workers/exec/network
workers/exec/base workers/exec

supervisor/cluster supervisor/dedicated supervisor/install

supervisor/front/call supervisor/front/client supervisor/front/view supervisor/front/tools
supervisor/front/tools/migration
supervisor/front/mcp supervisor/front/http supervisor/front/cli supervisor/front/cli/help
supervisor/front/cli/with_database supervisor/front

supervisor/setup/edit supervisor/setup/clients supervisor/setup/inspect supervisor/setup/upgrade
supervisor/setup/uninstall supervisor/setup/self_test supervisor/setup

supervisor
""".split()

# All that the supervisor may include of the workers.
FOR_THE_SUPERVISOR = ["workers/*/main.h", "workers/pg/libpq.h", "workers/exec/confine/tmpdir.h"]


def sources():
    return sorted(path.relative_to(ROOT) for top in TOP for path in (ROOT / top).rglob("*")
                  if path.suffix in (".c", ".h", ".def"))


def objection(source, header):
    """Why `source` may not include `header`, or None if it may."""
    if header.parts[0] not in TOP:
        uses_libpq = "libpq" in str(header) and source.parts[0] != "workers"
        return "only workers use libpq" if uses_libpq else None
    if str(header.parent) not in ORDER[:ORDER.index(str(source.parent)) + 1]:
        return "a folder includes only itself and those before it in ORDER"
    if source.parts[0] == header.parts[0] == "workers" and \
            header.parts[1] not in ("pg", source.parts[1]):
        return "workers share only workers/pg"
    if (source.parts[0], header.parts[0]) == ("supervisor", "workers") and \
            not any(map(header.match, FOR_THE_SUPERVISOR)):
        return "the supervisor only starts workers"
    return None


def test_every_folder_has_its_place_in_the_order():
    assert sorted({str(source.parent) for source in sources()}) == sorted(ORDER)


def test_includes_point_one_way():
    wrong = []
    for source in sources():
        for quote, header in re.findall(r'#\s*include\s*([<"])(.+?)[>"]',
                                        (ROOT / source).read_text()):
            if quote == '"' and PurePath(header).parts[0] not in TOP:
                wrong.append(f"{source} includes {header}: name it from the top of the tree")
            elif why := objection(source, PurePath(header)):
                wrong.append(f"{source} includes {header}: {why}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("source, header", [
    ("ipc/base/a.c", "ipc/wire/a.h"),
    ("ipc/base/a.c", "ipc/unlisted/a.h"),
    ("ipc/wire/a.c", "libpq-fe.h"),
    ("policy/a.c", "postgresql/libpq-fe.h"),
    ("supervisor/a.c", "libpq-fe.h"),
    ("workers/sql/a.c", "workers/admin/core/a.h"),
    ("supervisor/a.c", "workers/admin/core/main.h"),
    ("supervisor/a.c", "workers/pg/a.h"),
])
def test_each_rule_for_includes_objects(source, header):
    assert objection(PurePath(source), PurePath(header))


def test_policy_holds_only_a_file_for_each_role(home):
    roles = json.loads(home.run("policy", "--json", check=True).stdout)["roles"]
    assert {path.name for path in (ROOT / "policy").iterdir()} == {
        "enforce", "exec_lists.c", "agent_profiles.c",
        *(f"{role['role']}.c" for role in roles)}


@pytest.fixture
def check_verbs(tmp_path):
    """Runs .ci/check-verbs on the source with one line added to one file; returns its complaint."""
    for source in sources():
        if source.parts[0] == "policy" or "VERB_" in (ROOT / source).read_text() or \
                source.suffix == ".def":
            (tmp_path / source.parent).mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / source, tmp_path / source)

    def run():
        return subprocess.run([ROOT / ".ci/check-verbs"], cwd=tmp_path, text=True,
                              capture_output=True)

    def with_line(file, line):
        with open(tmp_path / file, "a") as changed:
            print(line, file=changed)
        done = run()
        assert done.returncode == 1
        assert all("NOVEL" in complaint for complaint in done.stderr.splitlines())
        return done.stderr
    return with_line


@pytest.mark.sampled(1)
@pytest.mark.parametrize("row", ["ADMIN(NOVEL, no_params, verb_novel)", "MESSAGE(NOVEL)",
                                 "SQL(NOVEL, no_params, verb_novel, false)"])
def test_a_verb_without_a_policy_row_fails_the_build(check_verbs, row):
    assert "NOVEL has no row in policy/" in check_verbs("ipc/wire/verbs.def", row)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("role, sender", [("admin", "FRONT"), ("sql", "FRONT"), ("sql", "ADMIN"),
                                          ("exec", "FRONT"), ("supervisor", "FRONT")])
def test_a_policy_row_without_a_handler_fails_the_build(check_verbs, role, sender):
    complaint = check_verbs(f"policy/{role}.c", f'{{ VERB_NOVEL, ROLE_{sender}, "a reason" }},')
    assert complaint.startswith(f"policy/{role}.c: ") and "NOVEL" in complaint
