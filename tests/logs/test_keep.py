"""A reader's own columns."""

import pandas as pd
import pytest

import dcoral
from dcoral.cli import main

SACCT = """JobID|User|Submit|Start|End|Timelimit|ReqCPUS|State|WorkDir|SubmitLine
2|bo|1700000100|1700000200|1700000300|01:00:00|1|COMPLETED|runs/b|sbatch b.sh
1|al|1700000000|1700000100|1700000300|01:00:00|1|COMPLETED|runs/a|sbatch a.sh
"""


@pytest.mark.parametrize("text", [SACCT, SACCT.replace("|", ",")], ids=["sacct", "CSV"])
def test_a_kept_column_follows_its_jobs(read_text, text):
    jobs = read_text(text, keep=["WorkDir"])
    assert jobs["WorkDir"].tolist() == ["runs/a", "runs/b"]
    assert jobs.attrs["not_kept"] == ["SubmitLine"]


def test_a_frames_column_keeps_its_type(site):
    jobs = dcoral.read_log(site[:50].assign(steps=range(50)), keep="steps")
    pd.testing.assert_series_equal(jobs["steps"], pd.Series(range(50), name="steps"))


def test_an_absent_column_is_refused_with_those_that_there_are(read_text):
    with pytest.raises(dcoral.LogError, match="no column 'Comment'.*SubmitLine, WorkDir"):
        read_text(SACCT, keep="Comment")


def test_inspect_lists_what_was_not_kept(tmp_path, capsys):
    (tmp_path / "log").write_text(SACCT)
    assert main(["inspect", str(tmp_path / "log"), "--keep", "WorkDir"]) == 0
    (line,) = (line for line in capsys.readouterr().out.splitlines() if "not kept" in line)
    assert "SubmitLine" in line and "WorkDir" not in line
