import numpy as np
import pandas as pd
import plain
import pytest

import dcoral
from dcoral.history.calibration import fixed_cap, overrun_share, score_soft_walltime, soft_walltime
from dcoral.history.layers import LEVELS
from dcoral.history.network import QUANTILES


@pytest.mark.parametrize("bias", [0.3, 1, 3])
@pytest.mark.parametrize("coverage", [0.6, 0.9])
def test_coverage_holds_though_the_forecast_is_wrong(bias, coverage):
    runtime = np.random.default_rng(0).integers(1, 1000, 30_000)
    jobs = plain.table(submit=100 * np.arange(len(runtime)), requested=5000, runtime=runtime)
    forecast = pd.DataFrame(dict(zip(QUANTILES, bias * 1000 * np.array(LEVELS))), jobs.index)
    soft = soft_walltime(jobs, forecast, coverage)
    assert (soft > 0).all() and (soft <= 5000).all()
    assert (runtime <= soft).mean() == pytest.approx(coverage, abs=0.012)


@pytest.mark.parametrize("name", ["KTH", "Leuven"])
def test_coverage_on_real_logs(real_log, name):
    jobs = real_log(name, unfinished=True)
    soft = dcoral.predict(jobs, dcoral.HistoryNetwork.pretrained(unseen=jobs))["soft_walltime"]
    assert 0.88 <= score_soft_walltime(jobs, soft)["coverage"] <= 0.93


def test_freed_hours_by_hand():
    jobs = plain.table(
        submit=[0, 0, 0], requested=36_000, runtime=[60, 18_000, np.nan], procs=[2, 1, 9]
    )
    assert score_soft_walltime(jobs, np.full(3, 3600)) == {
        "coverage": 0.5,
        "freed_hours": 23,
        "freed_share": 23 / 30,
    }


def test_a_fixed_cap_and_its_overrun_by_hand():
    jobs = plain.table(
        submit=range(4), requested=[15, 99, 99, 99], runtime=[10, 20, 30, 70], procs=[1, 1, 1, 2]
    )
    cap = fixed_cap(jobs, 0.75)
    assert cap.tolist() == [15, 30, 30, 30]
    assert overrun_share(jobs, cap) == 2 * 40 / 200


@pytest.mark.parametrize("name", ["KTH", "Theta", "Mason"])
def test_a_fixed_cap_frees_more_but_far_more_work_runs_past_it(real_log, name):
    jobs = real_log(name)[:30_000]
    soft = dcoral.predict(jobs)["soft_walltime"].to_numpy()
    cap = fixed_cap(jobs, 0.9)
    freed = [score_soft_walltime(jobs, seconds)["freed_share"] for seconds in (soft, cap)]
    assert freed[0] < freed[1]
    assert overrun_share(jobs, cap) > 3 * overrun_share(jobs, soft)
