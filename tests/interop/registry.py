"""A package registry on loopback, for npm, Cargo and Go."""
import hashlib
import http.server
import io
import json
import subprocess
import tarfile
import threading
import zipfile
from pathlib import Path

GO_DRIVER = Path("/usr/share/gocode/src/github.com/lib/pq")
CRATE = {
    "Cargo.toml": '[package]\nname = "shop-schema"\nversion = "1.0.0"\n',
    "src/lib.rs": """pub const SQL: &str = "
        CREATE TABLE shop_item (id serial PRIMARY KEY, name text NOT NULL, price integer);
        INSERT INTO shop_item (name) VALUES ('from Cargo')";""",
}
GREETER = {"name": "greeter", "version": "1.0.0", "bin": {"greeter": "greet.js"}}


def tarball(folder, files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def commit(path, files):
    """Makes a Git repository of those files."""
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    for words in ("init", "add .", "-c user.name=test -c user.email=test commit -m first"):
        subprocess.run(["git", *words.split()], cwd=path, check=True, capture_output=True,
                       env={"PATH": "/usr/bin:/bin"})


def npm_files(url):
    packed = tarball("package", {"package.json": json.dumps(GREETER),
                                 "greet.js": "#!/usr/bin/env node\nconsole.log('hello')"})
    dist = {"tarball": f"{url}/greeter.tgz", "shasum": hashlib.sha1(packed).hexdigest()}
    about = {"name": "greeter", "dist-tags": {"latest": "1.0.0"},
             "versions": {"1.0.0": {**GREETER, "dist": dist}}}
    return {"/greeter": json.dumps(about).encode(), "/greeter.tgz": packed}


def go_files():
    """Debian's copy of the driver, as the version that projects/go asks for."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path in [GO_DRIVER / "go.mod", *GO_DRIVER.rglob("*.go")]:
            archive.write(path, f"github.com/lib/pq@v1.0.0/{path.relative_to(GO_DRIVER)}")
    stem = "/github.com/lib/pq/@v/v1.0.0"
    return {f"{stem}.info": b'{"Version": "v1.0.0"}', f"{stem}.zip": packed.getvalue(),
            f"{stem}.mod": (GO_DRIVER / "go.mod").read_bytes()}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Registry(http.server.ThreadingHTTPServer):
    """`requests` lists the paths that were asked for. `env` leads npm and Go here."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"
        self.requests = []
        self.files = {**npm_files(self.url), **go_files(),
                      "/shop-schema/1.0.0/download": tarball("shop-schema-1.0.0", CRATE)}
        self.env = {"GOPROXY": self.url, "GOSUMDB": "off", "npm_config_registry": self.url,
                    "npm_config_fetch_retries": 0, "npm_config_update_notifier": "false",
                    "npm_config_audit": "false", "PGSANDBOX_EXEC_PASS_ENV": "GO*,npm_config_*"}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def write_cargo_index(self, path):
        """Makes it a Git repository, since Debian's Cargo can read no other kind of index."""
        checksum = hashlib.sha256(self.files["/shop-schema/1.0.0/download"]).hexdigest()
        entry = {"name": "shop-schema", "vers": "1.0.0", "deps": [], "features": {},
                 "cksum": checksum}
        commit(path, {"config.json": json.dumps({"dl": self.url}),
                      "sh/op/shop-schema": json.dumps(entry)})
