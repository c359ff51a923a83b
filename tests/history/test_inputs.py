import numpy as np
import plain
import pytest

from dcoral.history.inputs import RelativeHistory
from dcoral.history.kernels import N_LATEST, N_RUNNING, TOKEN, columns

SUMMARISED = 25  # the request's inputs, and the first group's two histograms


def describe(jobs, stretch=None):
    return RelativeHistory(jobs).describe(np.arange(len(jobs)), stretch)


def test_by_hand():
    jobs = plain.table(
        submit=[0, 0, 0, 9000], runtime=[100, 7000, 20_000, 1], requested=[600, 7200, 30_000, 7200]
    )
    query, tokens, sources = (part[-1] for part in RelativeHistory(jobs).records(np.arange(4)))
    # Two hours can leave over 15 min or 1 h unused.
    assert query["request"]["reaches"].tolist() == [1, 1, 0, 0]
    # 7,000 s is class 1, and 100 s is class 3.
    assert query["summaries"][0]["fast"].tolist() == [0, 0.5, 0, 0.25, 0, 0]
    assert np.flatnonzero(tokens["filled"]).tolist() == [0, 1, len(tokens) - N_RUNNING]
    assert sources[sources >= 0].tolist() == [1, 0, 2]
    assert tokens["implied_class"][:2].argmax(1).tolist() == [1, 3]
    assert tokens["used"][-N_RUNNING] == pytest.approx(9000 / 30_000)


def test_older_jobs_like_this_one_are_recalled_once():
    requested = [600] * 3 + [900] * (N_LATEST - 1) + [600]
    jobs = plain.table(submit=100 * np.arange(len(requested)), runtime=10, requested=requested)
    _, (tokens,), _ = RelativeHistory(jobs).records([len(jobs) - 1])
    assert tokens["filled"].sum() == len(jobs) - 1 and tokens["same_request"].sum() == 3


def test_ids_and_machine_size_do_not_matter(site):
    other = site.assign(
        procs=site["procs"] * 16,
        **{name: "x" + site[name].str[::-1] for name in ("user", "name", "queue")},
    )
    for ours, theirs in zip(describe(site), describe(other)):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_stretching_gives_the_classes_of_a_slower_site(site):
    slower = site.assign(
        **{name: 2 * site[name] for name in ("submit", "start", "end", "requested", "runtime")}
    )
    query, tokens = describe(site, np.full(len(site), 2.0))
    slow_query, slow_tokens = describe(slower)
    np.testing.assert_allclose(query[:, :SUMMARISED], slow_query[:, :SUMMARISED], atol=1e-5)
    classes = np.s_[:, :N_LATEST, columns(TOKEN, "implied_class")]
    np.testing.assert_array_equal(tokens[classes], slow_tokens[classes])
