"""A command can read Git's data, wherever its checkout keeps them, and no other checkout's."""
import pytest

from support.confinement import checkout, each, git, plant
from support.harness import IS_ROOT

READ_GIT = "git status --short; git log --format=%s; git diff --name-only"


def reads_git(bench, repo):
    plant(repo / "tracked", "two\n")
    return bench.output(READ_GIT, repo=repo) == " M tracked\nfirst\ntracked\n"


@pytest.mark.sampled(1)
def test_git_reads_a_checkout_a_worktree_and_a_submodule(bench, confined):
    plant(bench.user / ".gitconfig", "[user]\n\tname = Test\n")
    main, linked = checkout(bench.repo), bench.user / "linked"
    git(main, "worktree", "add", linked)
    git(checkout(bench.spare), "submodule", "add", main, "module")
    for repo in (main, linked, bench.spare / "module"):
        assert reads_git(bench, repo)
    for repo, outer in ((linked, main), (bench.spare / "module", bench.spare)):
        bench.expect({"create ."}, each("read", plant(outer / ".env"))
                     | each("create", outer, outer / ".git", outer / ".git/hooks"), repo=repo)


@pytest.mark.skipif(not IS_ROOT, reason="only root can work in another user's repository")
def test_root_reads_another_users_checkout(bench, confined):
    checkout(bench.repo)
    bench.give_away_repo()
    assert reads_git(bench, bench.repo)


@pytest.mark.sampled(1)
def test_a_forged_git_file_opens_nothing(bench, confined):
    other, secret = checkout(bench.spare), plant(bench.user / ".ssh/id")
    git(other, "worktree", "add", bench.user / "linked")
    plant(bench.repo / "fake/commondir", str(other / ".git"))
    for target in (secret.parent, other / ".git", other / ".git/worktrees/linked", "fake"):
        plant(bench.repo / ".git", f"gitdir: {target}\n")
        bench.expect({"create ."}, each("read", secret, other / ".git/config"))


@pytest.mark.sampled(1)
def test_git_may_be_allowed_to_commit(bench, confined):
    bench.env["PGSANDBOX_EXEC_WRITE_PATHS"] = checkout(bench.repo) / ".git"
    bench.output("echo two >tracked; git -c user.name=T -c user.email=t@t commit -qam second")
    assert git(bench.repo, "log", "--format=%s") == "second\nfirst\n"
