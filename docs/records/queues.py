"""The pages' figures on scheduling, from the committed records."""

import pandas as pd

from dcoral import study
from dcoral.scheduler.comparison import BY_NETWORK, BY_REQUEST, BY_RULE, with_interval
from dcoral.study.studies.head_starts import summary
from dcoral.study.studies.scheduling import REPLAYED_LOGS


def headline() -> str:
    slowdown = study.fair_share_table(study.load_summary("fair-share"))["slowdown"]
    return (
        "**Queues.** In simulation, moving jobs that look short up the queue multiplies the mean "
        f"slowdown (wait plus runtime, over runtime) by {slowdown['age']}, but only if the queue "
        "goes by age. Where fair share outweighs age ten to one, the factor is "
        f"{slowdown['fair share 10 : 1']}. "
        "Little of that is prediction. See [the replay](docs/scheduling.md)."
    )


def fair_share() -> pd.DataFrame:
    stored = study.load_summary("fair-share")
    all_reserved = study.fair_share_table(stored, "all")["slowdown"]
    return study.fair_share_table(stored).assign(**{"slowdown, all reserved": all_reserved})


def head_starts() -> pd.DataFrame:
    stored = study.load_summary("head-starts")
    table = study.head_start_table(stored).drop(columns=REPLAYED_LOGS)
    all_reserved = study.head_start_table(stored, "all")["slowdown"]
    return table.assign(**{"slowdown, all reserved": all_reserved})


def network_against_rule() -> str:
    stored = study.load_summary("head-starts").query(f"log in {REPLAYED_LOGS}")
    found = []
    for _, rows in stored.groupby("reservations"):
        rule, network = (rows[rows["policy"] == name] for name in (BY_RULE, BY_NETWORK))
        paired = network.assign(
            ratio=network["ratio"].to_numpy() / rule["ratio"].to_numpy(),
            log_ratio_se=network["log_ratio_to_rule_se"],
        )
        found.append(with_interval(study.across_logs(paired).iloc[0]))
    return (
        f"The request alone earns most of the gain. The network's slowdown is {found[0]} times the "
        f"rule's, or {found[1]} with every job reserved. The rule needs no torch, and is the "
        f"default. {ctc()}"
    )


def ctc() -> str:
    rows = study.load_summary("head-starts").set_index(["log", "reservations", "policy"])
    rise = rows.loc[("CTC", "all", BY_REQUEST), "wait_ratio"] - 1
    return (
        "With every waiting job holding a reservation, as Slurm nearly has it, head starts by "
        f"request alone raise CTC's mean wait by {rise:.0%}."
    )


def verdicts() -> pd.DataFrame:
    table = study.load_summary("verdicts")
    judged = table["verdict"] != "cannot-tell"
    figures = table.apply(with_interval, axis=1)
    table["text"] = table["verdict"] + ": " + figures.where(judged, table["cause"])
    text = table.pivot(index="log", columns="priority", values="text")
    by_age = table.query("priority == 'age'").set_index("log")
    fitted = by_age[by_age["verdict"] != "cannot-tell"]
    return text.loc[by_age.index].assign(
        usable=fitted["usable"].map("{:.0%}".format),
        **{"weeks agree": fitted["weekly_correlation"].map("{:.1f}".format)},
    )


def planning() -> pd.DataFrame:
    names = {
        "soft walltime (Slurm)": "soft walltimes, in queue order",
        "requests, shortest first": "requests",
        "last two, shortest first, guarded": "the user's last two, guarded",
        "DCORAL's classes, shortest first, guarded": "DCORAL's classes, guarded",
        "a tenth of the request, shortest first, guarded": "a tenth of the request, guarded",
        "history network, shortest first": "the network, guarded",
        "history network, shortest first, unguarded": "the network, unguarded",
        "true runtimes, shortest first": "true runtimes",
    }
    table = summary(study.load_summary("replay"))
    table = table.loc[list(names), ["slowdown", "mean wait", "longest wait"]]
    return table.rename(names).rename_axis("planning with")
