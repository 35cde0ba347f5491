"""check_migration's reports, for a terminal and in Markdown, and the guide that shows them."""
import json
import re
import subprocess
from xml.etree import ElementTree

import pytest

from cases.shop import ADD, INDEX, LOCK_2S, ROUTES, SCHEMA, SEED, check, codes
from support.confinement import plant
from support.harness import BIN_DIR, BUILD, ROOT, TIMEOUT, check_stderr, on_terminal

GUIDE = (ROOT / "docs/guides/migrations.md").read_text()


def shown_by(site, *flags, env=None):
    return on_terminal(site.home, "check-migration", *flags, env=env, errors_too=False)


@pytest.mark.slow
def test_the_guide_shows_the_terminal_s_report(site, shop):
    flags = ("--template-name", "shop", "--sql", INDEX, "--down-sql", "DROP INDEX orders_total")
    status, plain = shown_by(site, *flags, env={"NO_COLOR": "1"})
    assert status == 1 and f"```text\n{plain}```" in GUIDE, plain
    _, coloured = shown_by(site, *flags)
    assert re.sub(r"\x1b\[\d+m", "", coloured) == plain
    assert "\x1b[31mFAIL" in coloured and "\x1b[33mwarning missing_lock_timeout" in coloured


@pytest.mark.slow
def test_other_forms_on_a_terminal(site, shop):
    flags = ("--template-name", "shop", "--sql", LOCK_2S + ADD)
    status, shown = shown_by(site, *flags)
    assert status == 0 and shown.startswith("Schema: 1 added\nNot checked:\n  rollback: ")
    assert shown.endswith("\x1b[32mPASS\x1b[0m: no findings in 2 statements\n")
    assert json.loads(shown_by(site, *flags, "--json")[1])["result"]["verdict"] == "pass"
    markdown = check(shop, sql=LOCK_2S + ADD, format="markdown")["markdown"]
    assert shown_by(site, *flags, "--format", "markdown") == (0, markdown)


@pytest.mark.slow
def test_the_guide_s_first_steps(home):
    script = re.search(r"```sh\n(id=.*?)```", GUIDE, re.DOTALL)[1].rstrip() + " --format report"
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, timeout=TIMEOUT,
                          env=home.environment({"PATH": f"{BUILD}:{BIN_DIR}:/usr/bin:/bin"}))
    check_stderr(done.stderr)
    report = done.stdout.split("\n", 2)[2]  # after two envelopes
    assert done.returncode == 1 and f"```text\n{report}```" in GUIDE, done


@pytest.mark.slow
@pytest.mark.parametrize("form", ["report", "markdown"])
def test_an_error_stays_out_of_a_piped_report(site, form):
    flags = ("check-migration", "--template-name", "absent", "--sql", ADD, "--format", form)
    done = site.home.run(*flags)
    assert (done.returncode, done.stdout) == (1, "") and 'no template "absent"' in done.stderr
    envelope = json.loads(site.home.run(*flags, "--json").stdout)
    assert codes(envelope["errors"]) == ["template_not_found"]


@pytest.mark.slow
def test_the_output_of_a_failed_way_back_is_shown(shop, migration):
    result = check(shop, format="markdown", **migration("command", ADD, "\\echo undoing\nOOPS"))
    assert "last output:\n\n```text\nundoing\n" in result["markdown"]


def test_help_names_what_only_the_shell_has(home):
    shown = home.run("check-migration", "--help", check=True).stdout
    assert all(each in shown for each in ("--json", "-- PROGRAM", "--down-sql-file"))


def test_data_cannot_steer_a_terminal(site):
    table = '"t\x1b[2J\r\x9b\nPASS: no findings"'
    with site.sandbox(f"CREATE TABLE {table} AS SELECT 1 AS n") as box:
        status, shown = shown_by(site, "--database-id", box.id, "--sql",
                                 f"CREATE INDEX ON {table} (n)", env={"NO_COLOR": "1"})
    assert status == 1 and "t\\u001b[2J\\u000d\\u009b" in shown
    assert not re.search("[\x1b\r\x9b]|^PASS", shown, re.MULTILINE)


def render(markdown):
    """The tree that GitHub's own parser makes of it, as (kind, text) pairs."""
    extensions = [f for name in ("table", "autolink", "strikethrough") for f in ("-e", name)]
    xml = subprocess.run(["cmark-gfm", "--to", "xml", *extensions], input=markdown, check=True,
                         capture_output=True, encoding="utf-8").stdout
    return [(node.tag.rpartition("}")[2], node.text) for node in ElementTree.fromstring(xml).iter()]


def assert_all_is_text(markdown):
    """Returns what is set as code."""
    nodes = render(markdown)
    kinds = [kind for kind, _ in nodes]
    assert set(kinds) <= {"document", "heading", "paragraph", "text", "strong", "emph", "code",
                          "code_block", "list", "item"}
    assert kinds.count("heading") == 1 and kinds.count("list") == 1
    prose = "\n".join(text for kind, text in nodes if kind == "text")
    assert re.fullmatch(r"[A-Za-z0-9 \n,.:;()'-]*", prose), prose
    assert not re.search(r":\w+:|GH-\d|\w\.\w", prose), prose
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u202e]", markdown)
    assert len(markdown.encode()) < 65536
    return [text for kind, text in nodes if kind in ("code", "code_block")]


HOSTILE = ["`a`` ``` b`", "\n```\n# big\n~~~\n", "a|b\n-|-\nc|d", "</code><img src=x><!--",
           "[a](//b.invalid) ![c](d) www. www.e.invalid", "@octocat #1 GH-2 a/b#3 :tada:",
           "*a* _b_ ~~c~~ $d$ &amp; \\", "a\r\r> b\x1b[2J\x07\x85\u2028\u202e", " \n\n    - [ ] a "]


def test_markdown_keeps_names_as_text(site):
    with site.sandbox("".join(f'CREATE TABLE "{name}" AS SELECT 1 AS "{name}", 2 AS n;'
                              for name in HOSTILE) + 'CREATE TABLE "<b>@empty" (n int)') as box:
        result = check(box, format="markdown", sql='DROP TABLE "<b>@empty";' + "".join(
            f'CREATE INDEX ON "{name}" (n); ALTER TABLE "{name}" DROP "{name}";'
            for name in HOSTILE))
    code = assert_all_is_text(result["markdown"])
    keys = [f'public."{name}"' if "." in name else f"public.{name}" for name in HOSTILE]
    assert {each["table"] for each in result["findings"]} >= set(keys)
    for name, key in zip(HOSTILE[:7], keys):
        assert key.replace("\n", " ") in code
        assert any(f'CREATE INDEX ON "{name}" (n)' in text for text in code)


@pytest.mark.parametrize("route", ROUTES)
def test_markdown_keeps_errors_and_output_as_text(shop, migration, route):
    text = " ".join(HOSTILE) + f"\n{'`' * 300}\n<h1>@last {'`' * 90} words"
    result = check(shop, format="markdown", **migration(
        route, f"DO $do$ BEGIN RAISE '%', $text${text}$text$; END $do$"))
    assert codes(result["findings"]) == ["migration_failed"]
    assert any("<h1>@last" in each for each in assert_all_is_text(result["markdown"]))


@pytest.mark.slow
def test_long_reports_say_what_they_cut(site):
    tables = [f"t{n}" for n in range(25)]
    sql = LOCK_2S + "".join(f"CREATE INDEX ON {name} (n) /* {chr(1) * 1900} */ WHERE n > 0;"
                            for name in tables)
    with site.sandbox("".join(f"CREATE TABLE {name} AS SELECT 1 AS n;" for name in tables)) as box:
        markdown = check(box, sql=sql, format="markdown")["markdown"]
        _, shown = shown_by(site, "--database-id", box.id, "--sql", sql)
    listed = assert_all_is_text(markdown).count("blocking_index_build")
    assert listed > 0 and f"Cut to fit a comment: {25 - listed} more findings." in markdown
    assert " [cut]\n```" in markdown and "25 errors" in markdown
    assert "... and 5 more findings" in shown


@pytest.mark.slow
def test_the_guide_s_ci_job(site, tmp_path):
    """The line of the job, and the guide's two ways to accept what it finds."""
    env = site.home.environment({"PATH": f"{BUILD}:{BIN_DIR}:/usr/bin:/bin"})
    line = re.search(r"- run: (.*)", GUIDE)[1]
    accepted = re.search(r"```sql\n(.*?)```", GUIDE, re.DOTALL)[1]
    settings = json.loads(re.search(r"```json\n(.*?)```", GUIDE, re.DOTALL)[1])

    def step(script, files):
        for name, text in files.items():
            plant(tmp_path / name, text)
        done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True,
                              text=True, timeout=TIMEOUT, stdin=subprocess.DEVNULL)
        check_stderr(done.stderr)
        return done.returncode, done.stdout

    assert step("git init -q; pgsandbox init; git add .; "
                "git -c user.name=a -c user.email=a@example.org commit -qm a; "
                "git update-ref refs/remotes/origin/main HEAD",
                {"migrations/1_shop.sql": SCHEMA + SEED})[0] == 0
    stored = json.loads((tmp_path / ".pgsandbox/project.json").read_text())
    assert step(line, {}) == (0, "PASS: no findings, and no new migration\n")
    status, log = step(line, {"migrations/2_note.sql": "\n" + accepted.splitlines()[-1],
                              ".pgsandbox/project.json": json.dumps({**stored, **settings})})
    assert status == 1 and log.startswith("::error file=migrations/2_note.sql,line=2,title=data_l")
    status, log = step(line, {"migrations/2_note.sql": accepted})
    assert status == 0 and log.endswith("\nPASS: no open findings in 1 statement (2 accepted)\n")
    status, log = step(line, {"migrations/3_empty.sql": "TRUNCATE orders"})
    assert status == 1 and log.startswith("::error file=migrations/3_empty.sql,line=1,")
