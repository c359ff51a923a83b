import numpy as np
import plain
import pytest
import torch
import writers
from scipy import stats

import dcoral
from dcoral.cli import main
from dcoral.history.layers import LEVELS, Truth
from dcoral.history.mixture import Distribution, cuts_of
from dcoral.history.network import QUANTILES
from dcoral.labels import EDGES, error_class

REQUEST = np.array([20_000.0])


@pytest.mark.parametrize("seed", range(8))
def test_every_output_agrees_with_runtimes_drawn_by_scipy(seed):
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet([1] * 6)
    centres = rng.uniform(-5, 0.7, 6)
    scales = 10 ** rng.uniform(-2.5, 0, 6)
    parts = [torch.tensor(part[None], dtype=torch.float32) for part in (weights, centres, scales)]
    mixture = Distribution(*parts, torch.tensor([0.25]), None)
    cuts = torch.tensor(cuts_of(REQUEST, EDGES))
    picked = rng.choice(6, 100_000, p=weights)
    log_used = stats.t(2, centres[picked], scales[picked]).rvs(random_state=rng)
    runtime = REQUEST * np.exp(log_used.clip(-9.9, 0))
    stopped = runtime >= REQUEST - 60
    runtime[stopped] = REQUEST

    (classes,), at_limit = mixture.chances(cuts)
    drawn = error_class(REQUEST, runtime + stopped * (rng.random(len(runtime)) < 0.25))
    np.testing.assert_allclose(classes, np.bincount(drawn, minlength=6) / len(drawn), atol=0.007)
    assert at_limit.item() == pytest.approx(stopped.mean(), abs=0.007)
    levels = np.union1d(LEVELS, rng.random(5))
    (quantiles,), (likeliest,) = (
        REQUEST * np.exp(part) for part in mixture.runtimes(cuts, REQUEST, levels)
    )
    for level, quantile in zip(levels, quantiles):
        assert (runtime < quantile * 0.995).mean() - 0.015 < level
        assert level < (runtime <= quantile * 1.005).mean() + 0.015

    def expected(guess):
        return np.minimum(guess / runtime[:20_000], runtime[:20_000] / guess).mean()

    assert expected(likeliest) > max(map(expected, runtime[:300])) - 0.006
    density = weights @ stats.t(2, centres, scales).pdf(-1.0)
    truth = Truth(torch.tensor([4]), torch.tensor([False]), torch.tensor([-1.0]))
    assert mixture.loss(cuts, truth).item() == pytest.approx(
        -np.log(classes[4].item() * density**0.3), abs=0.01
    )


def test_one_network_serves_any_edges(site):
    usual = dcoral.predict(site)
    other = dcoral.predict(site, edges=[30, 900, 2000, 3600])
    for ours, theirs in ("p0", ["p0"]), ("p1", ["p1", "p2"]), ("p2", ["p3", "p4"]):
        np.testing.assert_allclose(usual[ours], other[theirs].sum(axis=1), atol=1e-5)
    assert usual[QUANTILES].equals(other[QUANTILES])
    assert ((usual["q50"] == site["requested"]) == (usual["p_limit"] > 0.5)).all()


def test_further_quantiles_lie_between_the_usual_ones_and_change_nothing(site):
    network = dcoral.HistoryNetwork.pretrained()
    usual = network.forecast(site)
    more = network.forecast(site, levels=[0.975, 0.5, 0.07])
    assert more.drop(columns=["q7", "q97.5"]).equals(usual)
    steps = np.diff(more[["q2", "q7", "q10", "q95", "q97.5", "q99"]])
    assert (steps >= 0).all() and (steps > 0).any(axis=0).all()
    with pytest.raises(ValueError, match="between 0 and 1"):
        network.forecast(site, levels=[90])


def test_edges_are_trained_with_and_saved(site, tmp_path):
    dcoral.HistoryNetwork(edges=np.array([600]), steps=2).fit(site).save(tmp_path / "model")
    loaded = dcoral.HistoryNetwork.load(tmp_path / "model")
    assert loaded.predict_proba(site).shape == (len(site), 3)


def test_an_explanation_rests_on_the_jobs_like_this_one_and_hides_the_future():
    jobs = plain.table(
        submit=9000 * np.arange(21),
        requested=[7200, 90_000] * 10 + [7200],
        runtime=[5000, 50] * 10 + [9],
    )
    jobs.loc[19, ["runtime", "end"]] = 80_000, jobs["start"][19] + 80_000
    found = dcoral.explain(jobs, jobs["job_id"][20])
    earlier = found.earlier_jobs
    assert earlier["weight"][earlier["requested"] == 7200].sum() > 0.6
    assert 0 < found.own_weight < 0.4
    assert earlier[earlier["running"]]["runtime"].to_dict() == {19: 9000}
    assert found.forecast["likeliest_runtime"] == pytest.approx(5000, rel=0.01)
    assert found.cdf.iloc[-1] == pytest.approx(1 - found.forecast["p_limit"], abs=1e-5)
    assert found._repr_png_().startswith(b"\x89PNG")


def test_ids_stay_text():
    found = dcoral.explain(
        plain.table(submit=[0], requested=60, runtime=5, job_id=["$\\x$\x1b[2J"]), "$\\x$\x1b[2J"
    )
    assert "\x1b" not in str(found) and found._repr_png_() and found.own_weight == 1


def test_an_empty_table_has_nothing_to_explain(site):
    with pytest.raises(ValueError, match="^the table has no jobs"):
        dcoral.explain(site[:0], 1)


def test_the_command(site, tmp_path, capsys):
    writers.write_swf(site, log := tmp_path / "log")
    assert main(["explain", str(log), "--job", "900"]) == 0
    assert "job 900 asked for" in capsys.readouterr().out
    assert main(["explain", str(log), "--job", "x"]) == 2
    assert "no usable job with the id 'x'" in capsys.readouterr().err
