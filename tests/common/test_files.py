import errno
import io
import os
import re

import pandas as pd
import pytest

from dcoral.common.files import atomic, write_text


def test_a_full_disk_names_the_file(tmp_path):
    path = tmp_path / "runs.csv"
    with pytest.raises(OSError, match=f"No space left.*{re.escape(str(path))}"), atomic(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_device_is_named_too():
    with pytest.raises(OSError, match="No space left.*/dev/full"):
        write_text("/dev/full", "text")


def test_a_row_has_one_line_end_on_windows(tmp_path, monkeypatch):
    def windows_open(file, mode, buffering, encoding, errors, newline):
        return open(file, mode, buffering, encoding, errors, "\r\n" if newline is None else newline)

    with monkeypatch.context() as windows:
        windows.setattr(os, "linesep", "\r\n")
        text = pd.DataFrame({"a": [1]}).to_csv(index=False)
        windows.setattr(io, "open", windows_open)
        write_text(tmp_path / "table.csv", text)
    assert (tmp_path / "table.csv").read_bytes() == b"a\r\n1\r\n"
