"""A real bare repository, served on loopback by git's smart HTTP protocol. A forge's stand-in builds on it."""

import base64
import gzip
import json
import os
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, unquote, urlsplit

TOKEN = "s3cret-token-0123456789"
PERSON = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Analyst"), ("EMAIL", "analyst@example.com"))
}


# A process for each request and each step is most of what these tests cost.
_CONFIG = """[core]
bare = true
fsync = none
[receive]
autogc = false
[fastimport]
unpackLimit = 0
[uploadpack]
allowFilter = true
[pack]
threads = 1
"""


def git(folder, *arguments, given=None):
    command = ["git", "-C", folder, *arguments]
    done = subprocess.run(command, env=os.environ | PERSON, input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Repository:
    def __init__(self, path):
        self.path, self.forbids_force = path, False
        self._merged_tree = cache(self._merge_trees)
        for folder in ("objects/pack", "refs/heads"):
            (path / folder).mkdir(parents=True)
        (path / "HEAD").write_text("ref: refs/heads/main\n")
        (path / "config").write_text(_CONFIG)

    def git(self, *arguments):
        return git(self.path, *arguments)

    def forbid_force(self):
        self.forbids_force = True
        self.git("config", "receive.denyNonFastForwards", "true")
        self.git("config", "receive.denyDeletes", "true")

    def guard_own_refs(self, allowed):
        self.guard_refs("refs/lookgen/*", allowed)

    def guard_refs(self, pattern, allowed):
        """A push to such a ref passes only if this command does. The old commit is $2, and the new one $3."""
        (self.path / "hooks").mkdir(exist_ok=True)
        (self.path / "hooks/update").write_text(f'#!/bin/sh\ncase "$1" in {pattern}) {allowed} ;; esac\n')
        (self.path / "hooks/update").chmod(0o755)
        self.git("config", "core.hooksPath", self.path / "hooks")

    def branches(self):
        """Nothing here packs refs, so each is a file."""
        heads, found = self.path / "refs/heads", {}
        for path in sorted(heads.rglob("*")):
            with suppress(FileNotFoundError, IsADirectoryError):  # another thread may be deleting it
                found |= (
                    {} if path.suffix == ".lock" else {path.relative_to(heads).as_posix(): path.read_text().strip()}
                )
        return found

    def files(self, branch="main"):
        return self.git("ls-tree", "-r", "--name-only", branch).splitlines()

    def read(self, path, branch="main"):
        return self.git("show", f"{branch}:{path}")

    def commit(self, files, branch="main"):
        """As a person. None deletes a file, and a Path makes a symbolic link."""
        branches = self.branches()
        lines = [f"commit refs/heads/{branch}", "committer Analyst <analyst@example.com> now", "data 8", "By hand"]
        lines += [f"from {parent}" for parent in [branches.get(branch) or branches.get("main")] if parent]
        for name, content in files.items():
            mode, size = "100644" if isinstance(content, str) else "120000", len(str(content).encode())
            lines += [f"D {name}"] if content is None else [f"M {mode} inline {name}", f"data {size}", str(content)]
        git(self.path, "fast-import", "--quiet", "--date-format=now", given="\n".join([*lines, ""]))
        return self.branches()[branch]

    def merged_tree(self, target, source):
        """None if they conflict."""
        branches = self.branches()
        return self._merged_tree(branches.get(target, target), branches.get(source, source))

    def _merge_trees(self, *commits):
        done = subprocess.run(["git", "-C", self.path, "merge-tree", "--write-tree", *commits], capture_output=True)
        return None if done.returncode else done.stdout.decode().strip()

    def merge(self, target, source, *, squash, message="Merged"):
        parents = ["-p", target] if squash else ["-p", target, "-p", source]
        commit = self.git("commit-tree", self.merged_tree(target, source), *parents, "-m", message)
        self.git("update-ref", f"refs/heads/{target}", commit)


@dataclass
class Request:
    method: str
    raw_path: str
    query: dict
    headers: Message
    body: bytes

    @property
    def path(self):
        return unquote(self.raw_path)

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def login(self):
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        return tuple(base64.b64decode(value).decode().split(":", 1)) if scheme == "Basic" else ("", value)

    @property
    def is_query(self):
        return self.path.endswith("/graphql") and self.json["query"].startswith("query")

    @property
    def token(self):
        return self.login[1]


def reply(status, document, **headers):
    return status, {"Content-Type": "application/json", **headers}, json.dumps(document).encode()


def _serve(service, protocol, repository, *options, given=b""):
    command = ["git", service.removeprefix("git-"), "--stateless-rpc", *options, repository]
    return subprocess.run(command, env=os.environ | {"GIT_PROTOCOL": protocol}, input=given, capture_output=True).stdout


@cache
def _capabilities():
    with TemporaryDirectory() as folder:
        return _serve("git-upload-pack", "version=2", Repository(Path(folder)).path, "--advertise-refs")


class GitHost:
    repository_path = "/looker.git"
    git_user = ""  # if it is not empty, a login needs one too

    def __init__(self, folder):
        self.repository = Repository(folder / "looker.git")
        self.token = TOKEN
        self.requests = []
        self.outwaited = False  # whether a client sat out a stall
        self.deploys = []  # the target's commit at each
        self.deploy_secret = None
        self.intercept = None  # is given each request, and may act first, or answer in the service's place
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self.origin + self.repository_path.replace(" ", "%20")
        self.deploy_url = f"{self.origin}/webhooks/projects/bi/deploy"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def api(self, request):
        return reply(404, {})

    def settle(self):
        """Finishes what the service has queued."""

    def answer(self, request):
        if request.path.startswith("/webhooks/"):
            if request.headers.get("X-Looker-Deploy-Secret") != self.deploy_secret:
                return reply(500, {})
            self.deploys.append(self.repository.branches()["main"])
            return reply(200, {"operations": [{"results": ["Success"]}]})
        if not request.path.startswith(f"{self.repository_path}/"):
            with self._lock:
                return self.api(request)
        if request.token != self.token or (self.git_user and not request.login[0]):
            return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        return self._git_backend(request)

    def _git_backend(self, request):
        """What `git http-backend` does, without its own process."""
        protocol, path = request.headers.get("Git-Protocol", ""), request.path.removeprefix(self.repository_path)
        service = request.query.get("service", "") if path == "/info/refs" else path[1:]
        if service not in ("git-upload-pack", "git-receive-pack"):
            return 404, {}, b""
        if request.method == "POST":
            body = gzip.decompress(request.body) if "Content-Encoding" in request.headers else request.body
            kind, answer = "result", _serve(service, protocol, self.repository.path, given=body)
        elif (service, protocol) == ("git-upload-pack", "version=2"):
            kind, answer = "advertisement", _capabilities()
        else:
            refs = _serve(service, protocol, self.repository.path, "--advertise-refs")
            kind, answer = "advertisement", f"{len(service) + 15:04x}# service={service}\n0000".encode() + refs
        return 200, {"Content-Type": f"application/x-{service}-{kind}"}, answer

    def _handler(self):
        host = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                url = urlsplit(self.path)
                query = dict(parse_qsl(url.query))
                request = Request(self.command, url.path, query, self.headers, self.body())
                host.requests.append(request)
                intercept = host.intercept
                status, headers, body = (intercept and intercept(request)) or host.answer(request)
                if status is None:  # the connection drops
                    return
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, value)
                with suppress(ConnectionError):  # the client has given up, or was killed
                    self.end_headers()
                    self.wfile.write(body)

            def body(self):
                if self.headers.get("Transfer-Encoding") != "chunked":
                    return self.rfile.read(int(self.headers.get("Content-Length", 0)))
                chunks = []
                while size := int(self.rfile.readline(), 16):
                    chunks.append(self.rfile.read(size + 2)[:-2])
                self.rfile.readline()
                return b"".join(chunks)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = serve

            def log_message(self, *_):
                pass

        return Handler
