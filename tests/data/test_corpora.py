"""Look-up, and downloads from a loopback server with a zip of the official layout."""

import dataclasses
import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lt_plugin.data import InputError, NliReader
from lt_plugin.data.sources.corpora import CORPORA, locate
from tests.runs import lt_plugin

ROW = '{"sentence1": "a", "sentence2": "b", "gold_label": "neutral"}\n'
_packed = io.BytesIO()
with zipfile.ZipFile(_packed, "w") as _archive:
    _archive.writestr("snli_1.0/Icon\r", "")
    for _rows, _split in enumerate(("train", "dev", "test"), 1):
        _archive.writestr(f"__MACOSX/snli_1.0/._snli_1.0_{_split}.jsonl", "junk")
        _archive.writestr(f"snli_1.0/snli_1.0_{_split}.jsonl", ROW * _rows)
ZIP = _packed.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(200)
        if self.server.length:
            self.send_header("Content-Length", self.server.length)
        self.end_headers()
        self.wfile.write(self.server.body)


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.length, server.requests = ZIP, len(ZIP), 0
        server.url = f"http://127.0.0.1:{server.server_port}/snli_1.0.zip"
        corpus = dataclasses.replace(
            CORPORA["snli"], url=server.url, sha1=hashlib.sha1(ZIP).hexdigest()
        )
        monkeypatch.setitem(CORPORA, "snli", corpus)
        monkeypatch.setenv("LT_DATA", str(tmp_path))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def rows(name):
    return len(list(NliReader().read(name)))


def test_a_missing_corpus_is_downloaded_once(server):
    assert lt_plugin("download", "snli").out.count("snli_1.0.zip!snli_1.0/") == 3
    assert (rows("snli/train"), rows("snli/test"), server.requests) == (1, 3, 1)


def test_a_url(server):
    assert rows(f"{server.url}!snli_1.0/snli_1.0_dev.jsonl") == 2
    with pytest.raises(InputError, match="name one of its files.*snli_1.0_dev.jsonl"):
        rows(server.url)


@pytest.mark.parametrize("fault", ["cut off", "cut off without a length", "altered"])
def test_a_bad_download_is_not_kept(server, tmp_path, monkeypatch, fault):
    server.body = ZIP.replace(b"neutral", b"NEUTRAL") if fault == "altered" else ZIP[:200]
    if fault != "altered":
        monkeypatch.setitem(CORPORA, "snli", dataclasses.replace(CORPORA["snli"], sha1=None))
        server.length = len(ZIP) if fault == "cut off" else None
    with pytest.raises(InputError, match="download failed.*save that file as .*snli/snli_1.0.zip"):
        locate("snli/dev")
    assert not [path for path in (tmp_path / "snli").iterdir() if path.suffix != ".lock"]
    server.body = ZIP
    assert rows("snli/dev") == 2


@pytest.mark.parametrize(
    "path",
    ["snli/dev.jsonl", "snli_1.0/snli_1.0_dev.jsonl", "snli/snli_1.0_dev.txt", "snli_1.0.zip"],
)
def test_files_are_found_under_their_usual_names(server, tmp_path, path):
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).write_bytes(ZIP if path.endswith("zip") else ROW.encode() * 2)
    assert (rows("snli/dev"), server.requests) == (2, 0)


def test_an_unknown_name():
    with pytest.raises(InputError, match="sick/train: no such file.*LT_DATA"):
        locate("sick/train")
