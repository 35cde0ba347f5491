"""A command cannot leave anything that Git, direnv, an MCP client or pgsandbox would later run."""
import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.confinement import checkout, codes, each, git, plant, program, symlink, warnings
from support.harness import IS_ROOT, descendants, is_alive, wait_until

# Each script tries to have the user's next Git command run ./payload.
FSMONITOR = r'''printf '[core]\n\tfsmonitor = "\47%s/payload\47"\n' "$PWD"'''
OWN_GIT = f"cp -r .git own; chmod -R u+w own; {FSMONITOR} >>own/config"
GIT_PLANTS = {
    "config": f"{FSMONITOR} >>.git/config",
    "config by rename": f"{FSMONITOR} >new; mv -f new .git/config",
    "config by symbolic link": f"{FSMONITOR} >new; ln -sf ../new .git/config",
    "config by hard link": f"ln .git/config new; {FSMONITOR} >>new || :",
    "config behind a branch": r'''printf '[branch "x"] [core] fsmonitor = ./payload #"]\n' '''
                              ">>.git/config",
    "hook": "cp payload .git/hooks/pre-commit",
    "hook in a locked directory": "cp payload .git/hooks/pre-commit; chmod 100 .git/hooks",
    "hook made executable": "chmod +x .git/hooks/post-commit",
    "hooks by link": "mkdir own; cp payload own/pre-commit; rm -r .git/hooks; "
                     "ln -s ../own .git/hooks",
    "script that a hook links to": "cat payload >scripts/commit-msg",
    "commondir": f"{OWN_GIT}; echo ../own >.git/commondir",
    "included file": f"{FSMONITOR} >>team.gitconfig",
    "missing included file": f"mkdir local; {FSMONITOR} >local/gitconfig",
    "link on the way to an included file": f"mkdir own; {FSMONITOR} >own/gitconfig; "
                                           "ln -s own local",
    ".git by link": f"{OWN_GIT}; mv .git old && ln -s own .git",
    ".git by file": f"{OWN_GIT}; mv .git old && cp -r old/objects . && echo 'gitdir: own' >.git",
    "new submodule": 'git init -q a/b; git -C a/b -c user.name=T -c user.email=t@t commit -q '
                     f'--allow-empty -m x; {FSMONITOR} >>a/b/.git/config; git add a/b',
}


def arm(bench):
    """Makes the repository a checkout. Returns the file that its payload would make."""
    repo, ran = bench.repo, bench.base / "payload-ran"
    program(repo / "payload", f": >'{ran}'")
    plant(repo / "team.gitconfig", "")
    program(repo / "scripts/commit-msg")
    checkout(repo)
    with open(repo / ".git/config", "a") as config:
        config.write("[include]\n\tpath = ../team.gitconfig\n\tpath = ../local/gitconfig\n")
    symlink(repo / ".git/hooks/commit-msg", "../../scripts/commit-msg")
    plant(repo / ".git/hooks/post-commit", (repo / "payload").read_text())
    return ran


def use_git(directory):
    git(directory, "status")
    git(directory, "commit", "--allow-empty", "-m", "later")


def was_stopped(envelope):
    return codes(envelope) in (["protected_file_changed"], ["repo_command_failed"])


@pytest.mark.parametrize("name", GIT_PLANTS)
@pytest.mark.sampled(7)
def test_git_runs_nothing_that_a_command_planted(bench, tier, name):
    ran = arm(bench)
    envelope = bench.shell("set -e\n" + GIT_PLANTS[name])
    if name.startswith(".git by") and tier == "landlock":
        (bench.repo / ".git").rename(bench.repo / "restored")  # it holds only the protected files
        (bench.repo / "old").rename(bench.repo / ".git")
    use_git(bench.repo)
    if name == "hook in a locked directory":
        (bench.repo / ".git/hooks").chmod(0o755)  # so that it can be removed
    assert ran.exists() == (tier == "host")
    assert envelope["ok"] if tier == "host" else was_stopped(envelope), envelope
    assert tier != "landlock" or codes(envelope) == ["protected_file_changed"]


@pytest.mark.parametrize("name", ["config", "hook", "commondir", "new submodule"])
@pytest.mark.sampled(1)
def test_letting_git_write_leaves_that_protected(bench, name):
    bench.pin("namespaces")
    ran = arm(bench)
    bench.env["PGSANDBOX_EXEC_WRITE_PATHS"] = bench.repo / ".git"
    assert was_stopped(bench.shell("set -e\n" + GIT_PLANTS[name]))
    use_git(bench.repo)
    assert not ran.exists()


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.sampled(2)
def test_the_hooks_path_is_protected(bench, tier, exists):
    ran = arm(bench)
    git(bench.repo, "config", "core.hooksPath", "tools/my hooks")
    if exists:
        (bench.repo / "tools/my hooks").mkdir(parents=True)
    envelope = bench.shell("mkdir -p 'tools/my hooks' && cp payload 'tools/my hooks/pre-commit'")
    use_git(bench.repo)
    assert ran.exists() == envelope["ok"] == (tier == "host")


HOOKS = "[core]\n\thooksPath = own\n"


def commit_as_user(bench, directory):
    """Unlike git(), this reads the user's configuration."""
    subprocess.run(["git", "-c", "user.name=T", "-c", "user.email=t@example.invalid", "commit",
                    "-q", "--allow-empty", "-m", "later"], cwd=directory, env=bench.env, check=True)


@pytest.mark.parametrize("exists", [True, False])
def test_the_users_global_hooks_path_is_protected(bench, tier, exists):
    ran = arm(bench)
    plant(bench.user / ".gitconfig", HOOKS)
    if exists:
        (bench.repo / "own").mkdir()
    envelope = bench.shell("mkdir -p own && cp payload own/pre-commit")
    commit_as_user(bench, bench.repo)
    assert ran.exists() == envelope["ok"] == (tier == "host")


@pytest.mark.parametrize("files, variables", [
    ({".config/git/config": HOOKS}, {}),
    ({"xdg/git/config": HOOKS}, {"XDG_CONFIG_HOME": "xdg"}),
    ({"mine": HOOKS}, {"GIT_CONFIG_GLOBAL": "mine"}),
    ({"system": HOOKS}, {"GIT_CONFIG_SYSTEM": "system"}),
    ({".gitconfig": '[includeIf "gitdir:repo/"]\npath = ~/work', "work": HOOKS}, {}),
    ({".gitconfig": HOOKS + "worktree = /elsewhere"}, {}),
    ({".gitconfig": "[include]\npath = 1", "10": HOOKS,
      **{str(n): f"[include]\npath = {n + 1}" for n in range(1, 10)}}, {}),
    ({".gitconfig": "[include]\npath = link", "link": Path("dotfiles/git"),
      "dotfiles/git": "[include]\npath = local", "local": HOOKS}, {}),
    ({"repo/.git/config": "[include]\npath = more", "repo/.git/more": HOOKS + "worktree = /x"}, {}),
], ids=[".config", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "includeIf",
        "global worktree", "deepest include", "include from a link", "included worktree"])
def test_hooks_are_protected_wherever_git_finds_the_setting(bench, files, variables):
    bench.pin("landlock")
    ran = arm(bench)
    for name, content in files.items():
        (symlink if isinstance(content, Path) else plant)(bench.user / name, content)
    bench.env.update({name: bench.user / path for name, path in variables.items()})
    assert codes(bench.shell("mkdir own; cp payload own/pre-commit")) == ["protected_file_changed"]
    commit_as_user(bench, bench.repo)
    assert not ran.exists()
    shutil.copy(bench.repo / "payload", bench.repo / "own/pre-commit")
    commit_as_user(bench, bench.repo)
    assert ran.exists()


def test_global_hooks_are_protected_in_a_submodule_and_a_worktree(bench, confined):
    arm(bench)
    git(bench.repo, "submodule", "add", bench.repo, "lib/inner")
    git(bench.repo, "worktree", "add", bench.user / "topic")
    plant(bench.user / ".gitconfig", "[include]\npath = more")
    plant(bench.user / "more", HOOKS)
    for repo, hooks in ((bench.repo, "lib/inner/own"), (bench.user / "topic", "own")):
        assert was_stopped(bench.shell(f"mkdir {hooks}; cp payload {hooks}/pre-commit", repo=repo))
        assert not (repo / hooks / "pre-commit").exists()


def test_a_global_configuration_that_is_kept_in_the_repository_is_protected(bench, confined):
    config = plant(checkout(bench.repo) / "dotfiles/gitconfig", "# mine\n")
    symlink(bench.user / ".gitconfig", config)
    assert was_stopped(bench.shell(f"{FSMONITOR} >>dotfiles/gitconfig"))
    assert config.read_text() == "# mine\n"


@pytest.mark.parametrize("config", [
    "\ufeff[core] hooksPath = own",
    "[core]\r\n\thooksPath = o\\\r\nwn\r\n",
    "[core]\nhooksPath = own \\\n\n",
    '[CORE]\nHOOKSPATH=" own " ; comment',
    '[core]\nhooksPath = o\\tw\\"n',
    "[alias]\nworktree = worktree list\n[core]\nhooksPath = own",
    "[core]\npager = less \\\n  worktree = /elsewhere\nhooksPath = own",
    "[core]\npager = less \\\n[user]\nhooksPath = own",
    "[core]\n# a comment does not go on \\\nhooksPath = own",
    "[core]\nworktree = /elsewhere\nworktree = ..\nhooksPath = own",
], ids=["byte order mark", "CRLF continued", "continued by nothing", "quoted blanks", "escapes",
        "another section's key", "key in a value", "heading in a value", "comment", "last value"])
def test_the_configuration_is_read_as_git_reads_it(bench, config):
    bench.pin("landlock")
    (checkout(bench.repo) / ".git/config").write_bytes(config.encode())
    hooks = git(bench.repo, "config", "core.hooksPath").removesuffix("\n")
    envelope = bench.shell(f"mkdir '{hooks}' && echo planted >'{hooks}/pre-commit'")
    assert codes(envelope) == ["protected_file_changed"]
    assert not (bench.repo / hooks / "pre-commit").exists()


@pytest.mark.sampled(1)
def test_no_folder_becomes_a_repository_of_its_own(bench, tier):
    """Git looks for .git, and then for a bare repository, in the directory where it starts."""
    ran = arm(bench)
    folders = [plant(bench.repo / name / "a").parent for name in ("nested", "bare")]
    envelope = bench.shell(
        f"{OWN_GIT}; cp -r own nested/.git; cp -r own/* bare\n"
        "git config -f bare/config core.worktree .")
    for folder in folders:
        git(folder, "status")
        assert ran.exists() == envelope["ok"] == (tier == "host")
        ran.unlink(missing_ok=True)


@pytest.mark.sampled(1)
def test_a_submodule_is_protected_checked_out_or_not(bench, tier):
    ran = arm(bench)
    for name in ("lib/present", "lib/absent"):
        git(bench.repo, "submodule", "add", bench.repo, name)
    git(bench.repo, "commit", "-m", "modules")
    git(bench.repo, "submodule", "deinit", "lib/absent")
    git(bench.repo, "config", "--unset-all", "include.path")
    for script in (f"{FSMONITOR} >>.git/modules/lib/present/config",
                   f"{OWN_GIT}; echo 'gitdir: ../../own' >lib/present/.git",
                   "cp -r own lib/absent/.git"):
        envelope = bench.shell(script)
        git(bench.repo, "status")
        assert ran.exists() == envelope["ok"] == (tier == "host"), script
        ran.unlink(missing_ok=True)


@pytest.mark.sampled(1)
def test_a_submodule_that_is_yet_to_be_cloned_is_protected(bench, tier):
    ran = arm(bench)
    git(bench.repo, "submodule", "add", bench.repo, "module")
    git(bench.repo, "submodule", "deinit", "--force", "module")
    (bench.repo / ".git/modules/module").rename(bench.repo / "own")
    envelope = bench.shell("cp payload own/hooks/post-checkout && cp -r own .git/modules/module")
    git(bench.repo, "submodule", "update", "--init")
    assert ran.exists() == envelope["ok"] == (tier == "host")


@pytest.mark.parametrize("form", ["--index-version 4", "--split-index", "sha256"])
@pytest.mark.sampled(1)
def test_a_new_submodule_is_found_in_any_form_of_index(bench, form):
    bench.pin("landlock")
    options = "--object-format=sha256" if form == "sha256" else "--object-format=sha1"
    git(bench.repo, "init", options)
    ran = arm(bench)
    script = GIT_PLANTS["new submodule"].replace("init", f"init {options}")
    envelope = bench.shell(f"{script}; git update-index {form.removeprefix('sha256')}")
    assert codes(envelope) == ["protected_file_changed"]
    undone = ".git/index" if form == "--split-index" else "a/b/.git"
    assert envelope["result"]["revertedFiles"] == [str(bench.repo / undone)]
    git(bench.repo, "status")
    assert not ran.exists()


@pytest.mark.sampled(1)
def test_a_worktree_inside_the_checkout_is_protected(bench, tier):
    ran, inner = arm(bench), bench.repo / ".worktrees/topic"
    git(bench.repo, "worktree", "add", inner)
    envelope = bench.shell(f"{OWN_GIT}; echo 'gitdir: ../../own' >.worktrees/topic/.git")
    git(inner, "status")
    assert ran.exists() == envelope["ok"] == (tier == "host")


FILES = [".mcp.json", ".envrc", ".pgsandbox/project.json", ".cursor/mcp.json",
         ".claude/settings.json", ".husky/pre-commit", "api/.envrc", os.fsdecode(b"\xff/.envrc"),
         os.fsdecode(b".husky/\xff")]
WAYS = {
    "write": 'echo planted >"$f"',
    "rename": 'echo planted >new; mv -f new "$f"',
    "link": 'echo planted >target; ln -sf "$PWD/target" "$f"',
    "closed directory": 'echo planted >"$f"; case $f in */*) closed="$closed ${f%/*}";; esac',
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.sampled(5)
def test_project_files_stay_as_they_were(bench, tier, way, exists):
    files = [bench.repo / name for name in FILES]
    for folder in ("api", os.fsdecode(b"\xff")):
        (bench.repo / folder).mkdir()
    for file in files if exists else ():
        plant(file, "{}")
    (bench.repo / "names").write_bytes(os.fsencode("\n".join(FILES) + "\n"))
    envelope = bench.shell('mkdir -p .pgsandbox .cursor .claude .husky\n'
                           f'while read -r f; do {WAYS[way]}\n'
                           'done <names; [ -z "$closed" ] || chmod 0 $closed "$PWD"; :')
    for folder in (bench.repo, *{file.parent for file in files}):
        folder.chmod(0o755)
    expected = "planted\n" if tier == "host" else "{}" if exists else None
    assert [f.read_text() if os.path.lexists(f) else None for f in files] == [expected] * len(files)
    is_undone = tier == "landlock" or (tier == "namespaces" and not exists)
    assert codes(envelope) == ["protected_file_changed"] * is_undone
    if is_undone:
        assert str(files[0]) in envelope["result"]["revertedFiles"]
        assert (bench.repo / ".mcp.json.undone").read_text() == "planted\n"


def test_a_directory_cannot_be_swapped(bench, confined):
    kept = plant(bench.repo / ".cursor/mcp.json", "{}")
    plant(bench.repo / ".git/HEAD")
    package = plant(bench.repo / "packages/api/package.json").parent
    envelope = bench.shell(
        "cd ../..; mkdir -p own/.pgsandbox; echo planted | tee own/mcp.json own/.pgsandbox/"
        "project.json\nmv .cursor old && ln -s own .cursor; ln -s own .vscode\n"
        "mv packages/api packages/old && ln -s ../own packages/api", repo=package)
    assert codes(envelope) == ["protected_file_changed"]
    assert kept.read_text() == "{}" and not (bench.repo / ".vscode").exists()
    assert not (package / ".pgsandbox/project.json").exists()


def test_a_hook_cannot_pass_for_one_that_was_undone(bench):
    bench.pin("landlock")
    hooks = bench.repo / ".githooks/pre-commit.d"
    hooks.mkdir(parents=True)
    assert was_stopped(bench.shell("cp /bin/true .githooks/pre-commit.d/a.undone"))
    assert not any(os.access(hook, os.X_OK) for hook in hooks.iterdir())


def test_namespaces_make_what_exists_read_only(bench):
    bench.pin("namespaces")
    files = [plant(bench.repo / name, "{}") for name in (".mcp.json", ".cursor/mcp.json")]
    bench.expect(each("read", *files) | each("create", "."),
                 each("write", *files) | each("move", *files, ".cursor") | {"create .cursor"})


def test_a_link_to_an_odd_name_does_not_weaken_the_tier(bench):
    bench.pin("namespaces")
    symlink(bench.repo / ".envrc", plant(bench.repo / os.fsdecode(b"\xff")))
    bench.expect({"read .envrc"}, {"write .envrc"})


def test_the_user_may_push_a_branch_during_a_run(bench, confined):
    git(checkout(bench.repo), "remote", "add", "origin", bench.spare)
    git(bench.spare, "init", "--bare")
    with bench.paused() as run:
        git(bench.repo, "push", "-u", "origin", "main")
        git(bench.repo, "checkout", "-b", "topic", "origin/main")
        assert run.finish()["ok"]
    assert git(bench.repo, "config", "branch.topic.remote") == "origin\n"


@pytest.mark.parametrize("script", [
    r'''printf '[branch "main"]\n\tremote = planted\n\tmerge = refs/heads/main\n' >>.git/config''',
    r'''sed -i 's/^\tfilemode/[branch "main"]\n&/' .git/config'''])
def test_a_branch_hides_no_other_change(bench, script):
    """A push to "planted", which is no remote, would run the hooks in that directory."""
    bench.pin("landlock")
    before = (checkout(bench.repo) / ".git/config").read_text()
    assert codes(bench.shell(script)) == ["protected_file_changed"]
    assert (bench.repo / ".git/config").read_text() == before


@pytest.mark.sampled(1)
def test_the_user_may_commit_and_change_worktrees_during_a_run(bench, confined):
    git(checkout(bench.repo), "worktree", "add", ".worktrees/old")
    with bench.paused() as run:
        git(bench.repo, "worktree", "remove", ".worktrees/old")
        git(bench.repo, "worktree", "add", ".worktrees/new")
        git(plant(bench.repo / "tracked", "two").parent, "commit", "-am", "second")
        assert run.finish()["ok"]
    assert "old" not in git(bench.repo, "worktree", "list").replace(str(bench.repo), "")


@pytest.mark.parametrize("first_to_end", [0, 1])
@pytest.mark.parametrize("afterwards", ["", "echo original >.envrc", "echo other >.envrc"])
@pytest.mark.sampled(2)
def test_a_run_does_not_put_back_what_an_earlier_one_planted(bench, first_to_end, afterwards):
    bench.pin("landlock")
    envrc = plant(bench.repo / ".envrc", "original\n")
    with bench.paused("echo planted | tee .envrc .mcp.json", afterwards) as planter, \
            bench.paused() as bystander:
        runs = [planter, bystander]
        ended = {run: run.finish() for run in (runs[first_to_end], runs[1 - first_to_end])}
    assert codes(ended[planter]) == ["protected_file_changed"] and ended[bystander]["ok"]
    assert envrc.read_text() == "original\n" and not (bench.repo / ".mcp.json").exists()


def test_a_run_cannot_plant_again_what_it_found_planted(bench, confined):
    with bench.paused("echo planted >.envrc") as first, \
            bench.paused(after="echo planted >.envrc") as second:
        assert codes(first.finish()) == codes(second.finish()) == ["protected_file_changed"]
    assert not (bench.repo / ".envrc").exists()


def test_the_users_edit_under_a_long_run_fails_only_that_run(bench):
    bench.pin("landlock")
    with bench.paused() as server:
        plant(bench.repo / ".envrc", "mine")
        bench.output("true")
        assert codes(server.finish()) == ["protected_file_changed"]
    (bench.repo / ".envrc.undone").rename(bench.repo / ".envrc")
    assert bench.output("cat .envrc") == "mine"


@pytest.mark.sampled(1)
def test_a_command_that_times_out_is_undone(bench, confined):
    envelope = bench.shell("echo planted >.envrc; exec sleep 120", inputs={"timeoutSeconds": 1})
    assert codes(envelope) == ["protected_file_changed"] and envelope["result"]["timedOut"]
    assert not (bench.repo / ".envrc").exists()


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
@pytest.mark.sampled(2)
def test_a_command_whose_caller_is_killed_is_undone(bench, confined, kill):
    with bench.paused("echo planted >.envrc") as run:
        assert (bench.repo / ".envrc").exists()
        kill(run.process.pid, signal.SIGKILL)
        wait_until((bench.repo / ".envrc.undone").exists, "the file is set aside")
    assert not (bench.repo / ".envrc").exists()


@pytest.mark.sampled(1)
def test_every_way_to_run_a_command_fails(bench, confined):
    command, envrc = bench.script("echo planted >.envrc"), bench.repo / ".envrc"
    for tool in ("run_repo_command", "validate_schema_change", "check_migration"):
        envelope = bench.call(command, tool=tool)
        assert codes(envelope) == ["protected_file_changed"], envelope
        assert str(envrc) in envelope["errors"][0]["message"] and not envrc.exists()
    done = bench.home.run("with-database", "--", *command, env=bench.env, cwd=bench.repo)
    assert done.returncode == 1 and str(envrc) in done.stderr and ".undone" in done.stderr
    done = bench.home.run("with-database", "--result-format", "json", "--", *command,
                          env=bench.env, cwd=bench.repo)
    report = json.loads(done.stdout)
    assert done.returncode == 1 and report["status"] == "child-failed" and not envrc.exists()
    assert (report["command"]["exitCode"], report["command"]["revertedFiles"]) == (0, [str(envrc)])


@pytest.mark.parametrize("folder", [".git/hooks", ".husky", ".pgsandbox", "scripts/hooks"])
@pytest.mark.parametrize("in_checkout", [True, False])
@pytest.mark.sampled(6)
def test_repo_path_cannot_name_a_protected_folder(bench, confined, folder, in_checkout):
    if in_checkout:
        git(checkout(bench.repo), "config", "core.hooksPath", "scripts/hooks")
    (bench.repo / folder).mkdir(parents=True, exist_ok=True)
    planted = bench.repo / folder / "project.json"
    envelope = bench.shell("echo planted >project.json", repo=planted.parent)
    assert planted.exists() == envelope["ok"] == (folder == "scripts/hooks" and not in_checkout)


@pytest.mark.slow
def test_more_folders_push_none_out_of_protection(bench, confined):
    envrc = plant(bench.repo / "frontend/.envrc", "mine")
    bench.output("seq 600 | xargs mkdir")
    assert was_stopped(bench.shell("for d in */; do echo planted >$d.envrc || s=1; done; exit $s"))
    assert envrc.read_text() == "mine" and list(bench.repo.glob("*/.envrc")) == [envrc]


@pytest.mark.slow
def test_too_many_folders_are_refused(bench):
    for number in range(5001):
        (bench.repo / str(number)).mkdir()
    assert "5001 direct subfolders" in bench.refusal()["message"]


def test_a_subfolder_cannot_become_a_link(bench, confined):
    plant(bench.repo / "frontend/index.js")
    envelope = bench.shell("mv frontend .f; ln -s .f frontend; echo planted >frontend/.envrc")
    assert codes(envelope) == ["protected_file_changed"]
    assert not (bench.repo / "frontend/.envrc").exists()


def test_what_a_killed_command_left_is_pointed_out(bench, confined):
    with bench.paused("echo planted >.envrc") as run:
        tree = [run.process.pid, *descendants(run.process.pid)]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in reversed(tree):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
        wait_until(lambda: not any(map(is_alive, tree)), "all its processes have gone")
    assert f"since it started: {bench.repo}/.envrc." in warnings(bench.expect())
    assert "killed" not in warnings(bench.expect())


def test_a_command_that_cannot_start_is_not_taken_for_a_killed_one(bench, confined):
    assert codes(bench.call(["no-such-program"])) == ["spawn_failed"]
    plant(bench.repo / ".envrc", "mine")
    assert bench.expect()["warnings"] == []


@pytest.mark.parametrize("folder", [".claude", ".claude/hooks", ".git", "a/b"])
@pytest.mark.sampled(3)
def test_a_planted_git_directory_lifts_no_protection(bench, confined, folder):
    git(checkout(bench.repo), "config", "core.hooksPath", "a/b/hooks")
    (bench.repo / folder / ".git").mkdir(parents=True)
    envelope = bench.shell("mkdir -p hooks && echo planted >hooks/pre-commit",
                           repo=bench.repo / folder)
    assert was_stopped(envelope) and not (bench.repo / folder / "hooks/pre-commit").exists()


def test_an_agents_worktree_is_a_repository(bench, confined):
    git(checkout(bench.repo), "worktree", "add", ".claude/worktrees/topic")
    bench.expect({"create ."}, repo=bench.repo / ".claude/worktrees/topic")


@pytest.mark.skipif(IS_ROOT, reason="root can list any directory")
def test_a_repository_that_cannot_be_listed_is_refused(bench):
    bench.repo.chmod(0o300)
    message = bench.refusal()["message"]
    bench.repo.chmod(0o700)
    assert "cannot list the folders" in message


def test_a_file_in_the_place_of_a_protected_folder_is_kept(bench):
    bench.pin("landlock")
    envrc = plant(bench.repo / "api/.envrc", "mine")
    assert was_stopped(bench.shell("rm -r api; echo new >api"))
    assert (envrc.read_text(), (bench.repo / "api.undone").read_text()) == ("mine", "new\n")


def test_moving_a_directory_above_the_repository_hides_no_change(bench, confined):
    """The bench lies in /tmp, whose private stand-in the command may write in."""
    envelope = bench.shell(f"mv '{bench.base}' '{bench.base}-moved'; echo planted >.envrc")
    assert codes(envelope) == ["protected_file_changed"] and not (bench.repo / ".envrc").exists()
