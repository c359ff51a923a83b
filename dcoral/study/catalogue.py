"""Every study, by the name that its records carry."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from dcoral.common.checks import check_choice
from dcoral.logs.sources.download import PUBLIC_LOGS
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.records import COMMITTED, save_results
from dcoral.study.engine.runner import current_commit

# FILE:FUNCTION in studies/. It takes an `Experiment`, and returns runs or any other table.
STUDIES = {
    "search": "search:search",
    "table1": "paper:table1",
    "table2": "paper:table2",
    "gap": "paper:own_first_half",
    "ablation": "paper:ablation",
    "literal": "literal:literal",
    "controls": "controls:controls",
    "adaptation": "adaptation:alignments",
    "bound": "adaptation:bound",
    "sweep": "adaptation:weight_sweep",
    "width": "adaptation:full_width",
    "shares": "adaptation:equal_class_shares",
    "pairs": "pairs:pairs",
    "drift": "drift:drift",
    "transfer": "transfer:transfer_tracks",
    "days": "days:history_length",
    "votes": "votes:votes",
    "policy": "scheduling:policy_search",
    "replay": "scheduling:replays",
    "ramp": "head_starts:ramp_search",
    "head-starts": "head_starts:head_starts",
    "fair-share": "head_starts:fair_share",
    "verdicts": "head_starts:verdicts",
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
        Whether to replace the committed records. That needs a checkout with no uncommitted
        change, and the `paper` profile on its own logs and seeds.

    Returns
    -------
    pathlib.Path
        The folder that holds the records, for `load_results`.
    """
    for name in names:
        check_choice("the study", name, STUDIES)
    if publish:
        _check_publishable(experiment)
    for name in names or STUDIES:
        rows = resolve_name(f"dcoral.study.studies.{STUDIES[name]}")(experiment)
        if publish:
            _check_clean([current_commit(), *rows.get("commit", [])], experiment)
            save_results(rows, COMMITTED, name)
        elif len(rows):
            experiment.keep(rows, name)
    return COMMITTED if publish else experiment.out / "results"


def _check_publishable(experiment: Experiment) -> None:
    _check_clean([current_commit()], experiment)
    as_it_stands = experiment.seeds == list(experiment.profile.seeds) and not experiment.given
    if not (experiment.profile.name == "paper" and as_it_stands and experiment.have(*PUBLIC_LOGS)):
        raise ValueError("--publish needs --profile paper, its own seeds, and all of the real logs")


def _check_clean(commits: list[str], experiment: Experiment) -> None:
    if unclean := [one for one in commits if one == "unknown" or one.endswith("-dirty")]:
        raise ValueError(
            f"--publish needs fits from a clean commit of a checkout, and not {unclean[0]}; "
            f"commit your changes, and delete any fits made before that from {experiment.out}/runs"
        )
