import hashlib
import os
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from dcoral import LogError
from dcoral.logs.sources import download

FILE, GOOD = download.PUBLIC_LOGS["KTH"].path, b"the log"


class Moody(SimpleHTTPRequestHandler):
    """Meets each request with the next of its `faults`, and serves the file once they run out."""

    faults = []

    def do_GET(self):
        fault = self.faults.pop(0) if self.faults else None
        if fault is None:
            super().do_GET()
        elif fault == "cut off":
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 7\r\n\r\nthe")
        elif fault != "dropped":
            self.send_error(fault)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A loopback server for both sources. Yields the archive's file, the mirror's, and ours."""
    archive, mirror = tmp_path / "archive" / FILE, tmp_path / "mirror" / FILE
    for path in archive, mirror:
        path.parent.mkdir(parents=True)
    server = HTTPServer(("127.0.0.1", 0), partial(Moody, directory=tmp_path))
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
    with pytest.raises(download.Unavailable, match="(?s)Put it in .*ours.*wrong checksum"):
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


@pytest.mark.parametrize("fault", [429, 503, "dropped", "cut off"])
def test_a_passing_fault_is_tried_again_after_a_pause(served, monkeypatch, pauses, fault):
    served[0].write_bytes(GOOD)
    monkeypatch.setattr(Moody, "faults", [fault, fault])
    assert download.fetch("KTH").read_bytes() == GOOD
    assert pauses == [1, 2]


def test_a_failure_names_each_mirror_and_its_status(served, monkeypatch, pauses):
    monkeypatch.setattr(Moody, "faults", [429] * 5)
    with pytest.raises(download.Unavailable, match=r"/archive: 429 .*\n.*/mirror: 404 "):
        download.fetch("KTH")
    assert pauses == [1, 2, 3, 4]  # and none for the file that is not there


def test_with_no_network_synthetic_logs_stand_in_at_once(served, monkeypatch, pauses, capsys):
    def no_network(*_):
        raise OSError("Network is unreachable")

    monkeypatch.setattr("socket.getaddrinfo", no_network)
    assert not download.can_fetch("KTH")
    assert capsys.readouterr().err.count("Network is unreachable") == 2
    assert pauses == []


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o007, 0o660)])
def test_a_download_follows_the_umask(served, umask, mode):
    served[0].write_bytes(GOOD)
    before = os.umask(umask)
    try:
        assert download.fetch("KTH").stat().st_mode & 0o777 == mode
    finally:
        os.umask(before)
