import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from dcoral import LogError
from dcoral.logs.sources import download

FILE, GOOD = download.PUBLIC_LOGS["KTH"].path, b"the log"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A loopback server for both sources. Yields the archive's file, the mirror's, and ours."""
    archive, mirror = tmp_path / "archive" / FILE, tmp_path / "mirror" / FILE
    for path in archive, mirror:
        path.parent.mkdir(parents=True)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    sources = [
        f"http://127.0.0.1:{server.server_port}/{path.parent.name}" for path in (archive, mirror)
    ]
    for name, log in download.PUBLIC_LOGS.items():
        monkeypatch.setitem(download.PUBLIC_LOGS, name, log._replace(sources=sources))
    monkeypatch.setitem(download.CHECKSUMS, FILE, hashlib.sha256(GOOD).hexdigest())
    monkeypatch.setenv("DCORAL_DATA", str(tmp_path / "ours"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("DCORAL_OFFLINE", raising=False)
    yield archive, mirror, tmp_path / "ours" / FILE
    server.shutdown()
    server.server_close()


def test_the_archive_comes_first(served, capsys):
    for path in served[:2]:
        path.write_bytes(GOOD)
    assert download.fetch("KTH").read_bytes() == GOOD
    assert "/mirror/" not in capsys.readouterr().err


@pytest.mark.parametrize("answer", [None, b"<html>Forbidden</html>"])
def test_the_mirror_serves_when_the_archive_does_not(served, answer):
    archive, mirror, _ = served
    if answer:
        archive.write_bytes(answer)
    mirror.write_bytes(GOOD)
    assert download.fetch("KTH").read_bytes() == GOOD


def test_a_failure_leaves_nothing_and_says_where_to_put_the_file(served):
    served[1].write_bytes(GOOD[:3])
    with pytest.raises(download.Unavailable, match="wrong checksum. Put it in .*ours"):
        download.fetch("KTH")
    assert not list(served[2].parent.iterdir())


def test_a_file_put_by_hand_is_checked_and_never_replaced(served):
    archive, _, ours = served
    ours.parent.mkdir()
    ours.write_bytes(GOOD)
    assert download.fetch("KTH") == ours
    ours.write_bytes(b"edited")
    archive.write_bytes(GOOD)
    with pytest.raises(LogError, match="SHA-256"):
        download.fetch("KTH")
    assert ours.read_bytes() == b"edited"


def test_offline_downloads_nothing(served, monkeypatch):
    served[0].write_bytes(GOOD)
    monkeypatch.setenv("DCORAL_OFFLINE", "1")
    with pytest.raises(download.Unavailable, match="DCORAL_OFFLINE"):
        download.fetch("KTH")
