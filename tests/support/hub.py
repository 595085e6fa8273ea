"""A model hub on loopback, which this process then uses in place of the real one."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants

NAME = "acme/tiny"
FIRST, SECOND = "1" * 40, "2" * 40


class HubHandler(BaseHTTPRequestHandler):
    """The two routes of the hub that a download uses: a file, and the list of files."""

    def do_GET(self):
        hub = self.server
        path = self.path.partition("?")[0].removeprefix("/api/models")
        _, owner, name, route, revision, *file = path.split("/")
        commit = hub.main if revision == "main" else revision
        if hub.refusal:
            return self.reply(*hub.refusal)
        if f"{owner}/{name}" != NAME:
            return self.reply(401, {"X-Error-Code": "RepoNotFound"})
        if commit not in hub.commits:
            return self.reply(404, {"X-Error-Code": "RevisionNotFound"})
        files = hub.commits[commit]
        digests = {key: hashlib.sha1(data).hexdigest() for key, data in files.items()}
        if route == "tree":
            tree = [
                {"type": "file", "path": key, "size": len(files[key]), "oid": digests[key]} for key in files
            ]
            return self.reply(200, {}, json.dumps(tree).encode())
        file = "/".join(file)
        if file not in files:
            return self.reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        if self.command == "GET":
            hub.downloaded.append(file)
        return self.reply(200, {"X-Repo-Commit": commit, "ETag": digests[file]}, files[file])

    do_HEAD = do_GET  # noqa: N815

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def mock_hub(files, cache, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), HubHandler)
    server.commits, server.main, server.refusal, server.downloaded = {FIRST: files}, FIRST, None, []
    url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 1000)
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda seconds: None)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
