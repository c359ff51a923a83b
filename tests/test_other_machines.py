"""Binder and macOS, as far as they can be tried from here."""

import os
import subprocess

import pytest

from dcoral.common.files import PROJECT
from dcoral.models.trees import XGB


def test_binder_starts_its_command_with_one_thread():
    command = [PROJECT / "binder" / "start", "printenv", "OMP_NUM_THREADS"]
    assert subprocess.check_output(command, env={"PATH": os.defpath}) == b"1\n"


@pytest.mark.parametrize(("platform", "threads"), [("darwin", 1), ("linux", None)])
def test_xgboost_has_one_thread_on_macos(monkeypatch, platform, threads):
    XGB().fit([[0], [1]], [0, 1])  # loads the library for the real platform
    monkeypatch.setattr("sys.platform", platform)
    assert XGB().fit([[0], [1]], [0, 1]).ensemble_.n_jobs == threads
