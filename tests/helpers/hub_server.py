"""A stand-in for the hub on loopback: the endpoints that `huggingface_hub` calls to push and fetch small files."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

REPO = r"(?P<repo>[^/]+/[^/]+)"


class Hub(ThreadingHTTPServer):
    """Every repository is private. `repos[name][branch or commit]` is {path: content}."""

    token = "hf_standin"

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder, self.repos, self.requests = folder, {}, 0
        # {(repo, path): status} for files that fail to download.
        self.outages = {}
        self.env = {"HF_ENDPOINT": self.url, "HF_HOME": str(folder / "home"), "HF_HUB_DISABLE_TELEMETRY": "1"}
        # `datasets` reports each load to a counter unless told not to.
        self.env["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"

    def commit(self, repo, branch, files):
        revisions = self.repos.setdefault(repo, {})
        revisions[branch] = revisions.get(branch, {}) | files
        revisions[commit_of(revisions[branch])] = revisions[branch]


def commit_of(files):
    return hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def route(self):
        self.server.requests += 1
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Authorization") != f"Bearer {self.server.token}":
            return self.fail(401, "RepoNotFound")
        for pattern, answer in [
            (r"/api/repos/create", self.create_repo),
            (r"/api/validate-yaml", lambda: self.reply({"errors": [], "warnings": []})),
            (rf"/api/models/{REPO}/branch/(?P<branch>[^/]+)", self.create_branch),
            (rf"/api/models/{REPO}/preupload/(?P<revision>[^/]+)", self.preupload),
            (rf"/api/models/{REPO}/commit/(?P<revision>[^/]+)", self.commit),
            (rf"/api/models/{REPO}/tree/(?P<revision>[^/]+)/?(?P<folder>.*)", self.tree),
            (rf"/api/models/{REPO}(?:/revision/(?P<revision>[^/]+))?", self.info),
            (rf"/{REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)", self.download),
        ]:
            if match := re.fullmatch(pattern, unquote(urlsplit(self.path).path)):
                parts = match.groupdict()
                if "repo" in parts:
                    self.repo, self.revision = parts.pop("repo"), parts.pop("revision", None) or "main"
                    if self.repo not in self.server.repos:
                        return self.fail(404, "RepoNotFound")
                    self.files = self.server.repos[self.repo].get(self.revision)
                    if self.files is None:
                        return self.fail(404, "RevisionNotFound")
                return answer(**parts)
        return self.fail(404, "NotFound")

    do_GET = do_HEAD = do_POST = route

    def create_repo(self):
        request = json.loads(self.body)
        repo = f"{request['organization'] or 'me'}/{request['name']}"
        status = 409 if repo in self.server.repos else 200
        self.server.commit(repo, "main", {})
        self.reply({"url": f"{self.server.url}/{repo}"}, status)

    def create_branch(self, branch):
        if branch in self.server.repos[self.repo]:
            return self.fail(409, "Conflict")
        self.server.commit(self.repo, branch, self.files)
        self.reply({})

    def preupload(self):
        files = json.loads(self.body)["files"]
        self.reply(
            {"files": [{"path": file["path"], "uploadMode": "regular", "shouldIgnore": False} for file in files]}
        )

    def commit(self):
        lines = [json.loads(line) for line in self.body.splitlines()]
        files = {line["value"]["path"]: base64.b64decode(line["value"]["content"]) for line in lines[1:]}
        self.server.commit(self.repo, self.revision, files)
        oid = commit_of(self.files | files)
        self.reply({"commitUrl": f"{self.server.url}/{self.repo}/commit/{oid}", "commitOid": oid})

    def tree(self, folder):
        paths = [path for path in self.files if path.startswith(folder)]
        if folder and not paths:
            return self.fail(404, "EntryNotFound")
        self.reply([{"type": "file", "path": path, "size": len(self.files[path]), "oid": "0" * 40} for path in paths])

    def info(self):
        self.reply({"id": self.repo, "sha": commit_of(self.files), "siblings": [{"rfilename": p} for p in self.files]})

    def download(self, path):
        headers = {"X-Repo-Commit": commit_of(self.files)}
        if (self.repo, path) in self.server.outages:
            return self.reply({}, self.server.outages[self.repo, path], {"Retry-After": 0})
        if path not in self.files:
            return self.reply({}, 404, headers | {"X-Error-Code": "EntryNotFound"})
        self.reply(self.files[path], 200, headers | {"ETag": hashlib.sha1(self.files[path]).hexdigest()})

    def fail(self, status, code):
        self.reply({"error": code}, status, {"X-Error-Code": code})

    def reply(self, content, status=200, headers=None):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)
