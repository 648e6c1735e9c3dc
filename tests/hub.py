"""A stand-in for the Hugging Face Hub, on this machine."""

import hashlib
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


class Hub(HTTPServer):
    """`commits` has each repository's files, oldest first. `status`, if set, is every answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.commits, self.status, self.requests = {}, None, []

    def push(self, repository, folder):
        files = {
            p.relative_to(folder).as_posix(): p.read_bytes()
            for p in folder.rglob("*")
            if p.is_file()
        }
        self.commits.setdefault(repository, []).append(files)


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        repository, _, rest = self.path[1:].partition("/resolve/")
        (revision, _, name), commits = rest.partition("/"), self.server.commits.get(repository)
        number = len(commits or ()) - 1 if revision == "main" else int(revision, 16)
        self.content = commits[number].get(name, b"") if commits else b""
        status = self.server.status or (200 if self.content else 404 if commits else 401)
        self.send_response(status)
        self.send_header("X-Repo-Commit", f"{number:040x}")
        if status == 404:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("ETag", f'"{hashlib.sha1(self.content).hexdigest()}"')
        self.send_header("Content-Length", len(self.content))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    library = pytest.importorskip("huggingface_hub", "0.17")  # For `endpoint`.
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.cache, address = tmp_path / "hub-cache", f"http://127.0.0.1:{server.server_port}"
        download = partial(
            library.hf_hub_download, endpoint=address, cache_dir=server.cache, token=False
        )
        monkeypatch.setattr(library, "hf_hub_download", download)
        look_up = partial(library.try_to_load_from_cache, cache_dir=server.cache)
        monkeypatch.setattr(library, "try_to_load_from_cache", look_up)
        yield server
        server.shutdown()
