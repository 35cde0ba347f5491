"""What a command can read: the system, its toolchains, its repository, and what was allowed."""
import json
import os
import resource
from urllib.parse import quote

import pytest

from support.confinement import (ADMIN_CONFIG, STRANGER, Bench, codes, each, plant, program,
                                 symlink, warnings)
from support.harness import IS_ROOT

SECRETS = """
.bashrc .profile .bash_history .psql_history .npmrc .netrc .gitconfig .git-credentials .pypirc
.pgpass .pg_service.conf .ssh/id_ed25519 .aws/credentials .kube/config .azure/tokens.json
.config/gcloud/credentials.db .config/gh/hosts.yml .claude.json .codex/config.toml .cursor/mcp.json
.config/Code/User/mcp.json .config/Claude/claude_desktop_config.json .docker/config.json
.cargo/credentials.toml .m2/settings.xml .gradle/gradle.properties .gem/credentials
.local/share/keyrings/login.keyring .cache/huggingface/token .npm/_logs/debug.log
other-project/.env ../another-home/.bashrc
""".split()


def test_secrets_are_out_of_reach(bench, tier, bystander):
    state, user = bench.home.state, bench.user
    # These make parts of ~/.cargo, ~/.m2, ~/.gem, ~/.local and ~/.cache readable.
    for name in ("Cargo.toml", "pom.xml"):
        plant(bench.repo / name)
    for name in (".cargo/registry/cache/a", ".m2/repository/a", ".gem/ruby/a", ".local/lib/a",
                 ".local/bin/a", ".cargo/bin/a", ".local/share/pnpm/a", ".cache/ms-playwright/a"):
        plant(user / name)
    bench.put_on_path(user / ".local/bin", user / ".cargo/bin")
    secrets = [plant(user / name) for name in SECRETS]
    for name in ("PGPASSFILE", "PGSERVICEFILE", "GOOGLE_APPLICATION_CREDENTIALS"):
        bench.env[name] = plant(bench.spare / name)
        secrets.append(bench.env[name])
    bench.env["XDG_CONFIG_HOME"] = bench.spare / "xdg"
    secrets.append(plant(bench.spare / "xdg/zed/settings.json"))
    data = next(state.rglob("pg_hba.conf")).parent
    secrets += [state / "local-postgres.json", data / "pg_hba.conf",
                data / "postgresql.auto.conf", data / "global/pg_control"]
    symlink(bench.repo / "shortcut", secrets[0])
    bench.give_away_repo()
    by_home = [f"~/{name}" for name in SECRETS]
    for names in (secrets, by_home):
        bench.expect_guarded(each("read", *names) | each("shows", *names))
    envelope = bench.expect_guarded(
        each("write", *secrets) | each("read", "shortcut", "../.bashrc") | bystander[1]
        | each("link", secrets[0]) | each("create", state, data, user / ".ssh"),
        can=each("read", "/etc/passwd", "Cargo.toml", "~/.local/lib/a", "~/.gem/ruby/a"))
    assert ("can read the admin credential" in warnings(envelope)) == (tier == "host")
    assert "without a password" not in warnings(envelope)


def test_version_managers_are_readable_and_not_writable(bench, confined):
    files = [plant(bench.user / name) for name in """
        .nvm/versions/node/v22.1.0/lib/node_modules/npm/index.js .nvm/alias/default
        .pyenv/versions/3.12.1/lib/python3.12/os.py .pyenv/libexec/pyenv
        .rbenv/versions/3.3.0/lib/ruby/set.rb .asdf/installs/nodejs/22.1.0/bin/node
        .local/share/mise/installs/go/1.22/bin/go .config/mise/config.toml
        .rustup/toolchains/stable/bin/rustc .rustup/settings.toml .volta/tools/image/node/a
        .sdkman/candidates/java/21/lib/modules miniconda3/lib/libz.so .conda/envs/app/bin/python
        .local/share/pnpm/store/v3/files/00/a .local/share/uv/python/3.12/bin/python
        .cache/pypoetry/virtualenvs/app/pyvenv.cfg .virtualenvs/app/pyvenv.cfg
        .tool-versions .nvmrc""".split()]
    current = symlink(bench.user / ".sdkman/candidates/java/current", "21")
    moved = []
    for name in ("NVM_DIR", "PYENV_ROOT", "RBENV_ROOT", "ASDF_DATA_DIR", "MISE_DATA_DIR",
                 "RUSTUP_HOME", "CONDA_PREFIX", "VIRTUAL_ENV", "PNPM_HOME"):
        bench.env[name] = bench.spare / name
        moved.append(plant(bench.spare / name / "lib/a"))
    bench.env["JAVA_HOME"] = symlink(bench.spare / "jdk", plant(bench.spare / "jdk-21/a").parent)
    bench.expect(each("read", *files, *moved, current / "lib/modules", bench.spare / "jdk/a",
                      *(f"~/{file.relative_to(bench.user)}" for file in files)),
                 each("write", *files, *moved) | each("read", plant(bench.spare / "plain")))


def test_path_leads_to_installations_and_not_to_projects(bench, tier):
    user, other = bench.user, bench.user / "other"
    program(user / "sdk/bin/sdk-tool", f"read x <'{plant(user / 'sdk/lib/a', chr(10))}'")
    tool = user / ".local/share/pipx/venvs/black"
    program(tool / "bin/black", f"read x <'{plant(tool / 'lib/a', chr(10))}'")
    symlink(user / ".local/bin/black", tool / "bin/black")
    symlink(user / ".local/bin/notes", plant(user / "notes.txt"))
    symlink(user / ".local/bin/keys", plant(user / ".ssh/id").parent)
    symlink(user / "bin", program(user / "dotfiles/bin/own-tool").parent)
    plant(other / "package.json")
    program(other / "bin/other-tool")
    program(other / ".venv/bin/venv-tool")
    bench.put_on_path(user / "sdk/bin", user / ".local/bin", user / "bin", other / "bin",
                      other / ".venv/bin", user, "/", "..", "")
    bench.expect_guarded(
        each("read", plant(other / ".env"), plant(other / "lib/keys.rb"), plant(user / "lib/a"),
             plant(user / "dotfiles/netrc"), user / "notes.txt", user / ".local/bin/keys/id",
             plant(user / ".local/share/app/token")),
        can=each("run", "sdk-tool", "black", "own-tool", "other-tool", "venv-tool")
        | each("read", plant(other / ".venv/lib/site.py")))


def test_links_that_an_earlier_command_planted_open_nothing(bench, confined):
    user, other, plain = bench.user, bench.user / "other", bench.user / "environments"
    secrets = [plant(user / ".ssh/id"), plant(user / ".aws/key"), plant(user / ".kube/config"),
               program(user / "deploy.sh"), plant(user / "app/lib/keys"), plant(user / ".netrc")]
    plant(other / "package.json")
    plant(other / ".venv/pyvenv.cfg")
    plant(plain / "readme")
    bench.output("mkdir node_modules; ln -s ../../.ssh node_modules/.bin")
    bench.output("mkdir .venv/bin; ln -s ../../../deploy.sh ../../../app/bin/start .venv/bin\n"
                 "ln -s ../.aws jdk; ln -s ../.netrc .nvmrc", repo=other)
    bench.output("ln -s ../.kube current", repo=plain)
    program(user / "app/bin/start")
    bench.put_on_path(bench.repo / "node_modules/.bin", other / ".venv/bin")
    bench.env.update(JAVA_HOME=other / "jdk", VIRTUAL_ENV=plain / "current")
    bench.expect({"create ."}, each("read", *secrets))
    bench.expect({"create ."}, each("read", secrets[-1]), repo=plant(other / "sub/a").parent)


@pytest.mark.parametrize("repo", ["~", "~/.ssh", "/"])
@pytest.mark.sampled(3)
def test_naming_a_directory_as_the_repository_does_not_open_it(bench, confined, repo):
    secrets = plant(bench.user / ".bashrc"), plant(bench.user / ".ssh/id")
    plant(bench.user / ".git/HEAD")
    envelope = bench.expect({"create $TMPDIR"}, each("read", *secrets) | each("shows", *secrets)
                            | each("create", ".", bench.spare), repo=repo)
    assert "is not given the files of" in warnings(envelope)


def test_the_state_directory_is_no_repository(bench):
    bench.refusal("repo_not_found", repo=bench.home.state)


@pytest.mark.parametrize("way", ["flag", "variable"])
@pytest.mark.sampled(2)
def test_a_file_or_a_directory_can_be_allowed(bench, confined, way):
    file, inner = plant(bench.user / ".npmrc"), plant(bench.spare / "data/deep/a")
    linked = symlink(bench.user / ".gitconfig", plant(bench.user / "dotfiles/gitconfig"))
    paths = ["~/.npmrc", str(bench.spare / "data"), str(linked)]
    if way == "flag":
        bench.flags = [word for path in paths for word in ("--allow-read", path)]
    else:
        bench.env["PGSANDBOX_EXEC_READ_PATHS"] = ":".join([*paths, "~/missing"])
    bench.expect(
        each("read", file, inner, linked, "~/.npmrc", "~/.gitconfig") | each("shows", inner),
        each("write", file, inner) | each("create", inner.parent)
        | each("read", plant(bench.spare / "beside"), plant(bench.user / "dotfiles/netrc")))


@pytest.mark.parametrize("allowed", ["~", "..", "/"])
@pytest.mark.sampled(3)
def test_what_is_hidden_stays_hidden_in_what_is_allowed(bench, confined, allowed):
    state, dotfiles = bench.home.state, bench.user / "dotfiles"
    hidden = [plant(bench.user / ".pg_service.conf"), plant(dotfiles / "pgpass"),
              plant(bench.user / ".pgsandbox/token"), state / "local-postgres.json"]
    symlink(bench.user / ".pgpass", dotfiles / "pgpass")
    os.link(hidden[0], bench.user / "hard-link")
    bench.give_away_repo()
    # The test's home is in /tmp, which is private unless a path in it is named.
    paths = {"~": ["~", state], "..": [bench.home.path], "/": ["/", bench.home.path]}[allowed]
    bench.flags = [word for path in paths for word in ("--allow-read", path)]
    bench.expect(each("read", plant(dotfiles / "vimrc"), "~/dotfiles/vimrc")
                 | each("create", ".", "$TMPDIR"),
                 each("read", *hidden, "~/.pgpass", "/etc/shadow") | each("create", "~", dotfiles))


def test_a_path_that_cannot_be_allowed_is_refused(bench):
    symlink(bench.repo / "shared", bench.spare)
    for path, cause in ((bench.user / "missing", "No such file"),
                        (bench.repo / "shared", "a command can replace the link")):
        bench.flags = ["--allow-read", path]
        assert cause in bench.refusal("invalid_config")["message"]


@pytest.mark.parametrize("name", ["EXEC_READ_PATHS", "EXEC_WRITE_PATHS", "EXEC_SOCKETS",
                                  "ISOLATION"])
@pytest.mark.sampled(2)
def test_a_bad_setting_is_refused(bench, name):
    bench.env[f"PGSANDBOX_{name}"] = "nonsense"
    assert f"PGSANDBOX_{name}" in bench.refusal("invalid_config")["message"]


def test_no_input_and_no_repository_file_allows_a_path(bench):
    secret = plant(bench.spare / "secret")
    wishes = {"allowRead": [str(secret)], "env": {"PGSANDBOX_EXEC_READ_PATHS": str(secret)}}
    for key, value in wishes.items():
        bench.refusal("invalid_arguments", inputs={key: value})
    plant(bench.repo / ".env", f"PGSANDBOX_EXEC_READ_PATHS={secret}\n")
    plant(bench.repo / ".pgsandbox/project.json", json.dumps(wishes))
    bench.refusal("invalid_project_config")
    plant(bench.repo / ".pgsandbox/project.json", json.dumps({"allowRead": [str(secret)]}))
    bench.expect({"read .env"}, {f"read {secret}"}, cwd=bench.repo)
    envelope = bench.call(["cat", "--allow-read", str(secret)])
    assert codes(envelope) == ["repo_command_failed"] and not envelope["result"]["stdout"]


@pytest.mark.sampled(1)
def test_the_config_file_and_its_passfile_are_hidden(home, server, tier):
    passfile = plant(home.path / "keys/admin", "*:*:*:*:admin-secret\n")
    passfile.chmod(0o600)
    url = server.new_admin().replace(":admin-secret", "") + f"?passfile={quote(str(passfile))}"
    config = plant(home.path / "keys/ours.json",
                   json.dumps({"profiles": [{"name": "default", "adminUrl": url}]}))
    home.env["PGSANDBOX_CONFIG"] = str(config)
    with home.sandbox() as db:
        bench = Bench(home, db)
        bench.pin(tier)
        bench.flags = ["--allow-read", config.parent]
        bench.expect_guarded(each("read", passfile, config) | each("write", passfile, config),
                             can=each("read", plant(home.path / "keys/plain")))


def test_the_admin_url_file_is_hidden_wherever_it_lies(bench, confined, server):
    name = "PGSANDBOX_ADMIN_DATABASE_URL_FILE"
    url_file = plant(bench.spare / "admin-url", server.new_admin())
    url_file.chmod(0o600)
    bench.env.update({name: "~/spare/admin-url", "PGSANDBOX_EXEC_PASS_ENV": name})
    can = {f"read {plant(bench.spare / 'neighbour')}", "variable PGHOST"}
    done = bench.home.run("with-database", "--allow-read", bench.spare, "--",
                          *bench.probing([*can, f"read {url_file}", f"variable {name}"]),
                          env=bench.env, cwd=bench.repo, check=True)
    assert set(done.stdout.splitlines()) == can


@pytest.mark.parametrize("name", [".cursor/mcp.json", ".env", "api/.mcp.json"])
@pytest.mark.sampled(4)
def test_an_admin_url_in_the_repository_is_masked_or_refused(bench, tier, name):
    config = plant(bench.repo / name, ADMIN_CONFIG)
    if tier == "landlock":
        error = bench.refusal()
        assert str(config) in error["message"] and "PGSANDBOX_CONFIG" in error["hint"]
    else:
        envelope = bench.expect_guarded(
            {f"read {name}", f"link {name}"} | each("move", name, name.split("/")[0]),
            can={"create ."})
        assert (f"{config} is masked" in warnings(envelope)) == (tier == "namespaces")
    assert config.read_text() == ADMIN_CONFIG


def test_namespaces_keep_the_links_that_lead_to_a_config(bench):
    bench.pin("namespaces")
    secret, client = plant(bench.repo / "a/env", ADMIN_CONFIG), plant(bench.repo / "b/mcp.json")
    links = {".env": "hop", "hop": "a/env", ".cursor": "b"}
    for name, target in links.items():
        symlink(bench.repo / name, target)
    bench.expect({"read .cursor/mcp.json", "create .cursor"},
                 each("move", *links, "a", "b") | {f"read {secret}", f"write {client}"})


def test_a_link_to_the_configuration_cannot_be_replaced(bench, confined):
    real = plant(bench.spare / "real.json", '{"profiles": [{"name": "local", "managedLocal": 1}]}')
    bench.env["PGSANDBOX_CONFIG"] = symlink(bench.repo / "config.json", real)
    bench.flags = ["--allow-read", bench.spare]
    if confined == "landlock":
        assert "config.json" in bench.refusal()["message"]
    else:
        bench.expect({"create ."}, {"move config.json", f"read {real}"})


def test_an_admin_url_above_the_repository_is_hidden(bench, tier):
    config = plant(bench.repo / ".mcp.json", ADMIN_CONFIG)
    plain = plant(bench.repo / "app/.env", "DATABASE_URL=postgres://localhost:1/app")
    bench.flags = ["--allow-read", bench.repo]
    bench.expect_guarded({f"read {config}"}, can={"read .env", "create ."}, repo=plain.parent)


def test_a_closed_directory_does_not_lift_a_guard(bench, confined):
    folder = plant(bench.spare / ".cursor/mcp.json", ADMIN_CONFIG).parent
    bench.flags = ["--allow-read", bench.spare]
    folder.chmod(0)
    try:
        envelope = bench.shell("chmod 700 ../.cursor; echo ran; cat ../.cursor/mcp.json",
                               repo=plant(bench.spare / "app/file").parent)
    finally:
        folder.chmod(0o700)
    assert envelope["result"]["stdout"] == "ran\n"


@pytest.mark.skipif(not IS_ROOT, reason="only root can read another user's files")
def test_root_does_not_read_the_secrets_of_the_repositorys_owner(bench, tier):
    secret, repo = plant(bench.spare / ".pgpass"), plant(bench.spare / "app/file").parent
    for path in (bench.spare, secret, repo):
        os.chown(path, STRANGER, STRANGER)
    bench.expect_guarded({f"read {secret}"}, {"read file"}, repo=repo)


def test_a_relative_path_is_hidden_from_any_folder_of_the_checkout(bench):
    bench.pin("namespaces")
    plant(bench.repo / ".git/HEAD")
    secret, plain = plant(bench.repo / "secrets.txt"), plant(bench.repo / "frontend/index.js")
    bench.env["PGSANDBOX_EXEC_HIDE_PATHS"] = "secrets.txt"
    bench.expect({f"read {plain}"}, {f"read {secret}"}, repo=plain.parent)


def test_a_settings_file_with_an_admin_url_is_not_shown(bench, confined):
    files = [plant(bench.user / name, ADMIN_CONFIG)
             for name in (".config/mise/config.toml", ".bashrc")]
    bench.flags = ["--allow-read", files[1]]
    bench.expect({f"read {plant(bench.user / '.cargo/config.toml')}"}, each("read", *files))


def test_more_settings_files_than_descriptors_are_all_checked(bench):
    bench.pin("namespaces")
    plain = [plant(bench.repo / f"{number}/.env", "A=1") for number in range(300)]
    secret = plant(bench.repo / ".mcp.json", ADMIN_CONFIG)
    bench.expect(each("read", *plain[::3]), {f"read {secret}"},
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))
