"""Every study, by the name that its records carry."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from dcoral.common.checks import check_choice
from dcoral.common.files import IN_CHECKOUT, write_text
from dcoral.logs.sources.download import PUBLIC_LOGS
from dcoral.study import (
    adaptation,
    controls,
    head_starts,
    literal,
    paper,
    scheduling,
    search,
    transfer,
    votes,
)
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.records import COMMITTED, save_results

STUDIES: dict[str, Callable[[Experiment], pd.DataFrame]] = {
    "tuning": paper.tuning,
    "search": search.search,
    "table1": paper.table1,
    "bound": search.bound,
    "gap": paper.own_first_half,
    "ablation": paper.ablation,
    "literal": literal.literal,
    "controls": controls.controls,
    "table2": paper.table2,
    "adaptation": adaptation.alignments,
    "sweep": adaptation.weight_sweep,
    "width": adaptation.full_width,
    "shares": adaptation.equal_class_shares,
    "transfer": transfer.transfer_tracks,
    "days": transfer.history_length,
    # These are summaries and not runs, so each is a CSV file of its own.
    "votes": votes.votes,
    **scheduling.STUDIES,
    **head_starts.STUDIES,
}


def run_studies(experiment: Experiment, names: Sequence[str] = (), publish: bool = False) -> Path:
    """Run studies, and save their records.

    Parameters
    ----------
    experiment : Experiment
        Its logs, seeds and profile are used.
    names : sequence of str
        Studies, such as "literal" or "controls"; by default all of them.
    publish : bool
        Whether to replace the committed records. That needs a checkout, the `paper` profile and
        all of the public logs.

    Returns
    -------
    pathlib.Path
        The folder that holds the records, for `load_results`.
    """
    for name in names:
        check_choice("the study", name, STUDIES)
    if publish and not (
        IN_CHECKOUT and experiment.profile.name == "paper" and experiment.have(*PUBLIC_LOGS)
    ):
        raise ValueError("--publish needs a checkout, --profile paper, and all of the real logs")
    folder = COMMITTED if publish else experiment.out / "results"
    for name in names or STUDIES:
        rows = STUDIES[name](experiment)
        if "study" in rows:
            save_results(rows, folder)
        else:
            write_text(folder / f"{name}.csv", rows.round(4).to_csv(index=False))
    return folder
