import json
import re
import sys

import pandas as pd
import pytest
import writers

import dcoral
from dcoral.cli import main
from dcoral.features.rules import RULES
from dcoral.scheduler.machine import utilisation
from dcoral.site import findings, recorded, tables
from dcoral.site.report import write_report
from dcoral.site.tables import NETWORK
from dcoral.workload import habits

HOSTILE = "<script>alert(1)</script> $\\frac$ {{7*7}}"


def test_the_page_is_self_contained_and_log_text_stays_text(site, tmp_path):
    start = dcoral.replay(site, procs=100)["start"]
    jobs = site.assign(
        user=HOSTILE + site["user"],
        queue="<i>" + site["queue"],
        start=start,
        end=start + site["runtime"],
    )
    found = findings.examine(dcoral.read_log(jobs), 100, steps=3, trees=3, queues=["<i>1", "<i>2"])
    write_report(found, tmp_path / "hidden", "<u>log</u>")
    write_report(found, tmp_path / "shown", "log", show_users=True)
    hidden, shown = ((tmp_path / name).read_text() for name in ("hidden", "shown"))
    assert "alert" not in hidden + json.dumps(found.as_dict()) and "user A" in hidden
    assert (
        "<u>" not in hidden and "<i>" not in hidden and "queue &lt;i&gt;1 and &lt;i&gt;2" in hidden
    )
    assert (
        "&lt;script&gt;alert(1)&lt;/script&gt; $\\frac$ {{7*7}}" in shown and "<script" not in shown
    )
    assert re.findall(r'(?:src|href)="(.{5})', shown) == ["data:"] * 7
    first_screen = hidden[hidden.index('id="answer"') : hidden.index("</section>")]
    assert all(
        part in first_screen
        for part in (found.answer.headline, "Risk", "Who loses", "Next", "fair share")
    )
    assert not re.search(
        "class of error|last two|XGB|DCORAL|of today", re.sub('data:[^"]+', "", hidden)
    )


@pytest.mark.parametrize("n_jobs", [1, 20])
def test_a_short_log_says_so_and_still_shows_its_queue(site, tmp_path, n_jobs):
    write_report(findings.examine(dcoral.read_log(site[:n_jobs])), tmp_path / "page", "log")
    assert all(
        part in (tmp_path / "page").read_text()
        for part in ("too short to tell", "median wait", "What it does show")
    )


def test_the_command_gives_json_and_names_the_queue(site, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("dcoral.commands.report.FEW_JOBS", 0)
    writers.write_swf(site[:300], tmp_path / "log")
    assert main(["report", str(tmp_path / "log"), "--queue", "1", "--json"]) == 0
    output = capsys.readouterr()
    result = json.loads(output.out, parse_constant=pytest.fail)
    assert (result["verdict"], result["cause"], result["queues"]) == (
        "cannot-tell",
        "too-short",
        ["1"],
    )
    assert result["jobs"] == (site["queue"][:300] == "1").sum() and "too short" in result["reason"]
    assert "replaying" in output.err
    assert main(["report", str(tmp_path / "log")]) == 2


def test_the_real_queue_by_hand():
    columns = {
        "submit": [0, 0, 100, 210],
        "start": [0, 10, 160, 210],
        "runtime": [10, 100, 100, 5],
        "procs": [1, 2, 4, 1],
    }
    jobs = pd.DataFrame(columns).assign(queue=["a", "a", "b", "a"], eligible=[0, 0, 120, 210])
    assert utilisation(jobs, 4) == (2 * 100 + 4 * 50) / (4 * 200)
    assert recorded.summary(jobs, 4)["median wait"] == "5 s"
    assert recorded.by_queue(jobs)[["jobs", "sum"]].reset_index().to_numpy().tolist() == [
        ["b", 1, 40],
        ["a", 3, 10],
    ]


def test_a_small_share_is_not_rounded_to_none():
    assert [habits.percent(share) for share in (0, 0.002, 0.5, 0.998, 1)] == [
        "0%",
        "under 1%",
        "50%",
        "over 99%",
        "100%",
    ]


@pytest.mark.parametrize(
    ("lead_low", "words"), [(0.01, "better than any simple rule"), (-0.01, "not clearly better")]
)
def test_it_says_when_a_rule_is_as_good(lead_low, words):
    assert words in tables.about_accuracy(
        pd.DataFrame({"accuracy": 0.5, "lead_low": lead_low}, [*RULES, NETWORK])
    )


@pytest.fixture
def busy(site):
    start = dcoral.replay(site, procs=100)["start"]
    return dcoral.read_log(site.assign(start=start, end=start + site["runtime"]))


@pytest.fixture
def light(monkeypatch):
    """As in the administrator's install, the models cannot be imported."""
    monkeypatch.setitem(sys.modules, "dcoral.site.accuracy", None)


def test_without_the_models_the_verdict_is_the_same(busy, tmp_path, request):
    full = findings.examine(busy, 100, steps=3, trees=3, priority="age")
    request.getfixturevalue("light")
    found = findings.examine(busy, 100, priority="age")
    assert found.answer == full.answer and found.models is None
    write_report(found, tmp_path / "page", "log")
    assert "network" not in re.sub('data:[^"]+', "", (tmp_path / "page").read_text())


def test_both_orders_are_judged_unless_a_priority_is_given(busy, light, tmp_path):
    both = findings.examine(busy, 100).as_dict()
    given = findings.examine(busy, 100, priority="fair-share").as_dict()
    assert (both["priority"], given["priority"]) == ("age", "fair-share")
    assert both["verdict_under_fair_share"] == given["verdict"]
    assert "verdict_under_fair_share" not in given
    assert re.match(r"[^.]*by age[^.]*fair share", both["reason"])

    (tmp_path / "conf").write_text("PriorityWeightAge=100000\nPriorityWeightQOS=7\n")
    own = findings.examine(busy, 100, priority=tmp_path / "conf").answer
    assert own.headline.startswith("With the priority in conf")
    assert "leaves out PriorityWeightQOS=7" in own.points["Caution"]


@pytest.mark.filterwarnings("ignore::dcoral.LogWarning")
def test_a_gpu_queue_is_pointed_to_its_resource_and_replayed_in_it(busy, light, tmp_path):
    jobs = busy.assign(gpus=busy["procs"], procs=1, allocated=1)
    by_procs = findings.examine(jobs, 1000, priority="age")
    assert "--resource gpus" in by_procs.answer.points["Caution"]
    assert "--resource gpus" in by_procs.answer.command
    by_gpus = findings.examine(jobs, 100, priority="age", resource="gpus")
    plain = findings.examine(busy, 100, priority="age")
    pd.testing.assert_frame_equal(by_gpus.policies, plain.policies)
    write_report(by_gpus, tmp_path / "page", "log")
    assert "100 GPUs" in (tmp_path / "page").read_text()
