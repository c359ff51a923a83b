"""The pages' figures on the history network, from the committed records."""

from functools import cache

import pandas as pd

from dcoral import study
from dcoral.features.rules import RULES
from dcoral.logs.sources.known import TUNING_LOGS
from dcoral.study.studies import votes
from dcoral.study.studies.transfer import POOL, PRETRAINED

runs = cache(study.load_results)


def _on_paper_logs(method: str) -> pd.DataFrame:
    found = runs("transfer").query(f"target in {study.PAPER_LOGS} and variant != 'coral'")
    found = found[found["method"] == method]
    return found[found["source"] == POOL] if method in RULES else found


def _points(method: str, other: str) -> str:
    return study.format_gain(**study.gain(_on_paper_logs(method), _on_paper_logs(other)))


def _pooled() -> pd.DataFrame:
    return runs("transfer")[runs("transfer")["source"] == POOL]


def tracks() -> pd.DataFrame:
    pairs = {
        "one other site": ("history", "XGB-relative"),
        "many other sites": (PRETRAINED, "XGB-pretrained"),
        "those, then the target's finished jobs": ("history-online", "XGB-online"),
    }
    rows = {
        title: {
            "accuracy": study.table(_on_paper_logs(network)).loc["mean", network],
            "lead over the vote": _points(network, "vote rule"),
            "over XGB": _points(network, trees),
        }
        for title, (network, trees) in pairs.items()
    }
    return pd.DataFrame(rows).T.rename_axis("trained on")


def tuned_vote(table: pd.DataFrame) -> pd.DataFrame:
    """Each log's row for the setting that does best on the tuning logs."""
    tuning = table[table["log"].isin(TUNING_LOGS)]
    best = tuning.groupby(votes.SETTINGS)["accuracy"].mean().idxmax()
    return table[(table[votes.SETTINGS] == best).all(axis=1)].set_index("log")


def rivals() -> str:
    with_coral = runs("transfer").query("variant == 'coral'")
    change = study.format_gain(**study.gain(with_coral, _on_paper_logs("history")))
    table = study.load_summary("votes").query(f"log in {study.PAPER_LOGS}")
    best = table.groupby(votes.SETTINGS)["accuracy"].mean().max()
    tuned = tuned_vote(study.load_summary("votes"))["accuracy"][list(study.PAPER_LOGS)].mean()
    return (
        f"Adding CORAL to the one-site network changes its accuracy by {change}, with one seed. "
        f"Tuning the vote's two constants does not close the gap: it scores {tuned:.3f} when tuned "
        f"on the tuning logs, and {best:.3f} when tuned on these very sites."
    )


def sites() -> pd.DataFrame:
    rules = _pooled()[_pooled()["method"].isin(RULES)]
    accuracy = rules.pivot_table("accuracy", "target", "method", sort=False)
    network = _pooled().query("method == @PRETRAINED").groupby("target", sort=False)

    def lead(metric: str) -> pd.Series:
        leads = study.lead_over_rules(_pooled(), metric)
        return study.gains_table(leads, "target", "method")[PRETRAINED]

    columns = {
        "best rule": accuracy.idxmax(axis=1).str.removesuffix(" rule"),
        "its accuracy": accuracy.max(axis=1).map("{:.3f}".format),
        "network's lead": lead("accuracy"),
        "min/max": network["min_max_accuracy"].mean().map("{:.3f}".format),
        "lead in min/max": lead("min_max_accuracy"),
    }
    table = pd.DataFrame(columns).loc[accuracy.index]
    return table.rename(lambda log: f"{log}†" if log in TUNING_LOGS else log).rename_axis("site")


def probabilities() -> str:
    network = _pooled().query("method == @PRETRAINED").groupby("target")

    def span(column: str, form: str = ".0%") -> str:
        means = network[column].mean()
        return f"{means.min():{form}} to {means.max():{form}}"

    return (
        "Across these sites, the top class's stated probability is off by "
        f"{span('calibration_error', '.1%')}. A warning that a job will hit its limit (`p_limit` "
        f"≥ 0.5) is right {span('limit_precision')} of the time, and catches "
        f"{span('limit_recall')} of such jobs. The 90% `soft_walltime` covers "
        f"{span('coverage', '.1%')} of jobs, and frees {span('freed_share')} of requested hours."
    )


def days() -> str:
    means = runs("days").pivot_table("accuracy", "variant", "method")
    network, vote = means[PRETRAINED], means["vote rule"]
    return (
        "A new site needs little history (study `days`). From a log that begins on the scored day, "
        f"the pre-trained network scores {network['0']:.3f} and the vote {vote['0']:.3f}. With a "
        f"week they score {network['7']:.3f} and {vote['7']:.3f}, and with 90 days "
        f"{network['90']:.3f} and {vote['90']:.3f}."
    )
