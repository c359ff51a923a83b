import html
import json
import re
import sys

import pandas as pd
import pytest
import writers

import dcoral
from dcoral.cli import main
from dcoral.scheduler.machine import utilisation
from dcoral.site import findings, tables
from dcoral.site.report import report_figures, report_name, write_report
from dcoral.site.tables import ADAPTED, NETWORK, TREES
from dcoral.workload import habits

HOSTILE = "<script>alert(1)</script> $\\frac$ {{7*7}}"
ESCAPES = "\x1b[2J\x9b\u202e"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """The test site's five weeks are enough for a verdict, from three repeats."""
    monkeypatch.setattr("dcoral.site.verdict.FEWEST_DAYS", 7)
    monkeypatch.setattr("dcoral.scheduler.comparison.MOST_REPEATS", 3)


def test_the_page_is_self_contained_and_log_text_stays_text(site, tmp_path):
    start = dcoral.replay(site, procs=100)["start"]
    jobs = site.assign(
        user=HOSTILE + ESCAPES + site["user"],
        queue="<i>" + site["queue"] + ESCAPES,
        start=start,
        end=start + site["runtime"],
    )
    found = findings.examine(dcoral.read_log(jobs), 100, steps=3, trees=3, queues=["<i>1", "<i>2"])
    write_report(found, tmp_path / "hidden", "<u>log</u>")
    write_report(found, tmp_path / "shown", f"log{ESCAPES}\udcff", show_users=True)
    hidden, shown = ((tmp_path / name).read_text() for name in ("hidden", "shown"))
    assert "alert" not in hidden + json.dumps(found.as_dict()) and "user A" in hidden
    assert (
        "<u>" not in hidden and "<i>" not in hidden and "queue &lt;i&gt;1 and &lt;i&gt;2" in hidden
    )
    assert (
        "&lt;script&gt;alert(1)&lt;/script&gt; $\\frac$ {{7*7}}" in shown and "<script" not in shown
    )
    assert re.findall(r'(?:src|href)="(.{5})', shown) == ["data:"] * 7
    assert not set("\x1b\x9b\u202e") & set(hidden + shown)
    box, steps = re.findall(r"<section .*?>(.*?)</section>", hidden, re.DOTALL)
    assert html.unescape(re.sub("<.*?>", "", box)).split() == found.answer.reason.split()
    assert all(part in steps for part in ("Risk", "Who loses", "Next", "fair share"))
    # One training has no interval; the stored network has.
    assert found.accuracy.loc[[TREES, ADAPTED]].filter(regex="_low|_high").isna().all(axis=None)
    assert found.accuracy.loc[NETWORK].notna().all() and hidden.count("(no interval)") == 2
    assert not re.search(r"\bnan\b", re.sub('data:[^"]+', "", hidden))
    assert not re.search(
        "class of error|last two|XGB|DCORAL|of today", re.sub('data:[^"]+', "", hidden)
    )


@pytest.mark.parametrize("n_jobs", [1, 20])
def test_a_short_log_says_so_and_still_shows_its_queue(site, tmp_path, n_jobs):
    write_report(findings.examine(dcoral.read_log(site[:n_jobs])), tmp_path / "page", "log")
    page = re.sub('data:[^"]+', "", (tmp_path / "page").read_text())
    assert all(part in page for part in ("An answer needs", "median wait", "What it does show"))
    assert not re.search(r"\bnan\b", page)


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
    assert (
        result["jobs"] == (site["queue"][:300] == "1").sum() and "cannot tell" in result["reason"]
    )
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
    assert tables.real_queue(jobs, 4)["median wait"] == "5 s"
    assert tables.by_queue(jobs)[["jobs", "sum"]].reset_index().to_numpy().tolist() == [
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


def test_a_lead_is_judged_only_if_it_has_an_interval():
    leads = [[0.02, 0.01, 0.03], [0.02, -0.01, 0.05], [-0.02, None, None]]
    assert list(
        tables.leads(pd.DataFrame(leads, [NETWORK, TREES, ADAPTED], tables.LEAD)).values()
    ) == [
        "+2.0 (+1.0 to +3.0): ahead",
        "+2.0 (-1.0 to +5.0): not clearly ahead or behind",
        "-2.0 (no interval)",
    ]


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
    assert re.match(r"[^.]*order of arrival.*run least go first", both["reason"])

    (tmp_path / "conf").write_text("PriorityWeightAge=100000\nPriorityWeightQOS=7\n")
    own = findings.examine(busy, 100, priority=tmp_path / "conf").answer
    assert own.headline.startswith("If the scheduler keeps its settings")
    assert "leaves out PriorityWeightQOS=7" in own.points["Caution"]


@pytest.mark.filterwarnings("ignore::dcoral.LogWarning")
def test_a_gpu_queue_is_pointed_to_its_resource_and_replayed_in_it(busy, light, tmp_path):
    jobs = busy.assign(gpus=busy["procs"], procs=1, allocated=1)
    by_procs = findings.examine(jobs, 1000, priority="age")
    assert by_procs.verdict == ("cannot-tell", "gpus")
    assert "--resource gpus" in by_procs.answer.command
    by_gpus = findings.examine(jobs, 100, priority="age", resource="gpus")
    plain = findings.examine(busy, 100, priority="age")
    pd.testing.assert_frame_equal(by_gpus.case.closest.table, plain.case.closest.table)
    write_report(by_gpus, tmp_path / "page", "log")
    assert "100 GPUs" in (tmp_path / "page").read_text()


def test_a_slurm_log_is_replayed_with_slurms_reservations(busy, light, tmp_path):
    def rule(jobs, **settings):
        found = findings.examine(jobs, 100, **{"priority": "age"} | settings).as_dict()
        return found["reservations"], found["views"][0]["policies"]["head start by rule"]["ratio"]

    from_slurm = busy.copy()
    from_slurm.attrs["format"] = "sacct"
    assert rule(from_slurm) == rule(busy, reservations=500)
    assert rule(from_slurm, reservations=1) == rule(busy)
    assert rule(from_slurm)[1] != rule(busy)[1]
    (tmp_path / "conf").write_text("PriorityWeightAge=100000\n")
    assert rule(busy[:50], priority=tmp_path / "conf")[0] == 500


@pytest.mark.filterwarnings("ignore::dcoral.LogWarning")
def test_no_folder_of_the_log_is_named(site, light, tmp_path):
    (folder := tmp_path / "ines k" / "logs" / "2019").mkdir(parents=True)
    writers.write_swf(site[:50], folder.parent / "log.swf")
    (folder.parent / "notes").write_text("Dear Ines")
    jobs = dcoral.read_log(folder.parent)
    assert sum("ines k" in note for note in jobs.attrs["notes"]) == 2
    write_report(findings.examine(jobs), tmp_path / "page", "logs")
    page = re.sub('data:[^"]+', "", (tmp_path / "page").read_text())
    assert "ines k" not in page and "not searched: 2." in page


def test_other_settings_give_the_page_another_name(busy, light):
    found = [findings.examine(busy[:300], procs) for procs in (100, 100, 110)]
    names = [report_name(one, "log") for one in found] + [report_name(found[0], "log", True)]
    assert names[0] == names[1] and len(set(names)) == 3


def test_one_outlying_week_does_not_flatten_the_others(busy, light):
    (ax,) = report_figures(findings.examine(busy, 100, priority="age"))["weeks"].axes
    assert ax.get_yscale() == "log"


@pytest.mark.parametrize(
    "settings", [{"procs": 0}, {"procs": "9"}, {"reservations": 0}, {"priority": ""}]
)
def test_a_bad_setting_is_named(busy, light, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        findings.examine(busy, **settings)


def test_users_are_not_shown_for_a_word_that_means_no(busy, light, tmp_path):
    with pytest.raises(ValueError, match="show_users is 'no'"):
        write_report(findings.examine(busy[:20], 100), tmp_path / "page", "log", "no")
