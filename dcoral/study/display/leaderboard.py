"""Methods ranked on every pair of sites, and the picture of where they fail."""

import sys
from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from dcoral.common.style import panels
from dcoral.features.rules import REQUEST_RULE, RULES, VOTE_RULE
from dcoral.scoring.estimates import interval_table
from dcoral.scoring.runs import check_same_jobs, methods_apart, over_sites
from dcoral.study.engine.records import load_results

PAIR = ["source", "target"]
COLUMNS = """mean mean_ci_low mean_ci_high worst_pair spread spread_ci_low spread_ci_high
    gain gain_ci_low gain_ci_high pairs""".split()


def leaderboard(runs: pd.DataFrame | None = None) -> pd.DataFrame:
    """Rank the methods of the `pairs` study, with yours among them.

    Parameters
    ----------
    runs : pandas.DataFrame, optional
        From `benchmark`. Every method is then ranked on the pairs that these runs have. Pairs with
        further logs have no committed runs, and so get rows of their own at the end. A name that
        is taken gets "(yours)".

    Returns
    -------
    pandas.DataFrame
        A row per method, best first: its ``mean`` accuracy over the ``pairs``, that of its
        ``worst_pair``, their standard deviation (``spread``), and its ``gain`` over the same model
        unadapted. Each ``_ci_low`` and ``_ci_high`` is an end of a 95% interval that resamples
        the sites. Rows "from the target" use its labels, and are brackets and not methods.

    Examples
    --------
    >>> study.leaderboard().loc["vote rule", "pairs"].item()
    132
    """
    committed = load_results("pairs")
    if runs is None:
        return _ranked(committed)
    if "settings" not in runs or runs["settings"].map(type).eq(str).any():
        raise ValueError(
            "a CSV loses part of the runs; call benchmark again, which reuses its fits"
        )
    taken = {name: f"{name} (yours)" for name in committed["method"] if name not in RULES}
    taken |= {f"{name}, unadapted": f"{taken[name]}, unadapted" for name in taken}
    runs = methods_apart(runs).assign(variant="headline")
    runs = runs.replace({"method": taken, "unadapted": taken})
    _check_names(runs)
    is_known = runs[PAIR].isin(set(committed["target"])).all(axis=1)
    boards = []
    if is_known.any():
        ours = runs[is_known & ~runs["method"].isin(RULES)]
        of_any_source = committed[committed["variant"] != "headline"]
        theirs = [committed.merge(runs[PAIR].drop_duplicates()), of_any_source]
        boards.append(_ranked(pd.concat([*theirs, ours])))
    if not is_known.all():
        boards.append(_ranked(runs[~is_known]).add_suffix(", with further logs", axis=0))
    board = pd.concat(boards)
    if board["mean_ci_low"].hasnans:
        print("An interval needs 3 sites, or for further logs 2 of them.", file=sys.stderr)
    return board


def _check_names(runs: pd.DataFrame) -> None:
    """Refuse two models of one name. They differ in their settings, key, or one seed's score."""
    for name, rows in runs.groupby("method"):
        settings = rows["settings"].str.get("model").map(str)
        models = settings.str.replace(r"'random_state': \d+", "", regex=True)
        if "model_key" in rows:  # a loss's code and state, which the settings do not show
            models += rows["model_key"].map(str)
        scores_per_fit = rows.groupby([*PAIR, "seed"])["accuracy"].nunique()
        if models.nunique() > 1 or scores_per_fit.max() > 1:
            raise ValueError(
                f"two models are named {name!r}; rename one, or run all its seeds in one call"
            )


def _ranked(runs: pd.DataFrame) -> pd.DataFrame:
    is_between = runs["variant"] == "headline"
    check_same_jobs(runs[is_between])
    cells = runs[is_between].pivot_table("accuracy", PAIR, "method")
    cells = cells.join(runs[~is_between].pivot_table("accuracy", "target", "method"))
    unadapted = runs.groupby("method")["unadapted"].first().dropna()
    by_seed = runs[is_between].pivot_table("accuracy", [*PAIR, "seed"], "method")
    estimates = {}
    for name in cells:
        estimates[name, "mean"] = over_sites(cells[name])
        estimates[name, "spread"] = over_sites(cells[name], np.std)
        if unadapted.get(name) in cells:
            gains = by_seed[name] - by_seed[unadapted[name]]  # on the seeds that both have
            estimates[name, "gain"] = over_sites(gains.groupby(PAIR).mean())
    board = interval_table(estimates).assign(worst_pair=cells.min(), pairs=len(cells))
    shares = board.filter(regex="^(mean|spread)").columns
    board[shares] = board[shares].clip(0, 1)  # few sites give a wide interval
    return board.reindex(columns=COLUMNS).sort_values("mean", ascending=False)


def pair_accuracies(runs: pd.DataFrame, methods: Sequence[str]) -> Figure:
    """Draw each method's accuracy from every source to every target, above two rules'.

    Parameters
    ----------
    runs : DataFrame
        The records of the study `pairs`, or from `dcoral.study.benchmark`.
    methods : sequence of str
        Each gets a panel, on the same scale.

    Returns
    -------
    matplotlib.figure.Figure
    """
    figure, axes = panels(len(methods), height=4.3, sharey=True)
    rules = runs.pivot_table("accuracy", "method", "target").loc[[REQUEST_RULE, VOTE_RULE]]
    sites = rules.loc[VOTE_RULE].sort_values().index
    for ax, name in zip(axes, methods):
        cells = runs[runs["method"] == name].pivot_table("accuracy", *PAIR)
        shown = pd.concat([cells.reindex(sites), rules])[sites]
        sns.heatmap(
            shown,
            vmin=0,
            vmax=1,
            cmap="viridis",
            cbar=False,
            xticklabels=True,
            yticklabels=True,
            ax=ax,
        )
        ax.axhline(len(sites), color="white", lw=4)
        ax.grid(False)
        ax.set(title=f"{name}: mean {cells.stack().mean():.2f}", xlabel="target", ylabel="")
    axes[0].set_ylabel("source")
    figure.colorbar(axes[0].collections[0], ax=axes, label="accuracy on the target", pad=0.01)
    return figure
