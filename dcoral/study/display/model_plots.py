"""Figures and measures that look inside the features and the networks."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from scipy.stats import ks_2samp
from sklearn.decomposition import PCA

from dcoral.common.checks import check_choice
from dcoral.common.style import BLUE, ORANGE, duration_ticks, panels
from dcoral.features.paper import IN_SECONDS
from dcoral.labels import CLASSES
from dcoral.models.neural import NeuralClassifier
from dcoral.scoring.metrics import matrices
from dcoral.scoring.plots import legend_above
from dcoral.study.engine.domains import Domain

ALIGNMENT_NAMES = {"coral": "CORAL", "mmd": "MMD", "coral+centres": "CORAL + centres"}
SAMPLE = 2000  # jobs of each domain whose bottleneck features are looked at


def feature_distributions(domains: Mapping[str, Domain], features: str | Sequence[str]) -> Figure:
    """Draw the cumulative distribution of some features in each domain.

    Parameters
    ----------
    domains : mapping of str to Domain
        Each line's label and jobs, as from `Experiment.domains`.
    features : str or sequence of str
        Columns of the domains' `X`. Each gets a panel.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if isinstance(features, str):
        features = [features]
    figure, axes = panels(len(features), width=min(10, 5 * len(features)), height=2.9, sharey=True)
    for ax, feature in zip(axes, features):
        for name, domain in domains.items():
            check_choice("the feature", feature, domain.X)
            sns.ecdfplot(domain.X[feature].rename(None), label=name, ax=ax)
        ax.set(xlabel=feature, ylabel="share of jobs at or below")
        low, high = ax.dataLim.intervalx
        if high > 10:
            ax.set_xscale("symlog", linthresh=1, linscale=0.5)  # so that the jobs at 0 show
            ax.set_xlim(low - 0.2 * max(abs(low), 1), 1.2 * high)
            ax.xaxis.set_major_formatter("{x:,.0f}")
            if IN_SECONDS.fullmatch(feature):
                duration_ticks(ax.xaxis, skip=(900, 25_200, 604_800))
    axes[0].legend()
    return figure


def feature_distances(comparisons: Mapping[str, tuple[Domain, Domain]]) -> pd.DataFrame:
    """Measure how far each feature's distribution differs between two domains.

    Parameters
    ----------
    comparisons : mapping of str to (Domain, Domain)
        Each comparison's name and its two domains.

    Returns
    -------
    DataFrame
        A row per comparison and a column per feature, holding the Kolmogorov-Smirnov distance:
        0 if the two are alike, and 1 if they do not overlap.
    """
    found = {
        name: {
            column: ks_2samp(a.X[column], b.X[column], method="asymp").statistic for column in a.X
        }
        for name, (a, b) in comparisons.items()
    }
    return pd.DataFrame(found).T


def feature_shift(comparisons: Mapping[str, tuple[Domain, Domain]]) -> Figure:
    """Draw `dcoral.study.feature_distances` as a heat map.

    Parameters
    ----------
    comparisons : mapping of str to (Domain, Domain)
        Each row's name and its two domains.

    Returns
    -------
    matplotlib.figure.Figure
    """
    figure, (ax,) = panels(height=1.9 + 0.33 * len(comparisons))
    sns.heatmap(
        feature_distances(comparisons),
        vmin=0,
        vmax=1,
        cmap="rocket_r",
        linewidths=0.5,
        xticklabels=True,
        cbar_kws={"label": "distance", "pad": 0.01},
        ax=ax,
    )
    ax.tick_params(axis="y", rotation=0)
    return figure


def training_curves(models: Mapping[str, NeuralClassifier]) -> Figure:
    """Draw the cross-entropy and the alignment term at each step, smoothed over ten steps.

    Parameters
    ----------
    models : mapping of str to NeuralClassifier
        Each line's label and fitted network.

    Returns
    -------
    matplotlib.figure.Figure
    """
    figure, (left, right) = panels(2, height=3)
    for name, model in models.items():
        smooth = model.history_.rolling(10, min_periods=1).mean()
        left.plot(smooth["classification"], label=name)
        right.plot(smooth["alignment"].clip(lower=1e-12))
    terms = " or ".join(dict.fromkeys(map(_alignment_name, models.values())))
    left.set(xlabel="step", ylabel="cross-entropy on the source")
    right.set(xlabel="step", ylabel=f"{terms} term, before its weight", yscale="log")
    left.legend()
    return figure


def alignment_effects(
    models: Mapping[str, NeuralClassifier], source: Domain, target: Domain
) -> pd.DataFrame:
    """Measure what training did to each network's bottleneck, and to its answers.

    Parameters
    ----------
    models : mapping of str to NeuralClassifier
        Each row's name and fitted network.
    source, target : Domain
        What the networks were trained on, and what they are scored on.

    Returns
    -------
    DataFrame
        A row per network: its alignment term over the last 20 steps; the `size of the features`
        (their mean standard deviation on the source); the `relative gap` (the norm of the
        difference between the two covariances, over the norm of the source's); its `accuracy` on
        the target; and whether it `collapsed`, so that its features or answers hardly vary.
    """
    rows = {}
    for name, model in models.items():
        hs, ht = _embedded(model, source, target)
        predicted = model.predict(target.X)
        rows[name] = {
            f"{_alignment_name(model)} term": model.history_["alignment"].tail(20).mean(),
            "size of the features": hs.std(0).mean(),
            "relative gap": _relative_gap(hs, ht),
            "accuracy": np.mean(predicted == target.y),
            "collapsed": len(set(predicted)) == 1,
        }
    table = pd.DataFrame.from_dict(rows, "index")
    size = table["size of the features"]
    table["collapsed"] |= size < size.max() / 100
    return table


def bottlenecks(models: Mapping[str, NeuralClassifier], source: Domain, target: Domain) -> Figure:
    """Draw each network's bottleneck features on two principal axes, above their covariance gap.

    Parameters
    ----------
    models : mapping of str to NeuralClassifier
        Each column's title and fitted network.
    source, target : Domain
        A sample of each is drawn.

    Returns
    -------
    matplotlib.figure.Figure
    """
    figure, axes = panels(len(models), 2, height=3)
    top_row, bottom_row = axes.reshape(2, -1)
    for above, below, (name, model) in zip(top_row, bottom_row, models.items()):
        hs, ht = _embedded(model, source, target)
        with np.errstate(invalid="ignore"):  # a collapsed network has no variance to explain
            plane = PCA(2, random_state=0).fit(np.vstack([hs, ht]))
        dots = {"s": 5, "alpha": 0.35, "lw": 0, "rasterized": True}
        above.scatter(*plane.transform(hs).T, color=BLUE, label=f"source: {source.name}", **dots)
        above.scatter(*plane.transform(ht).T, color=ORANGE, label=f"target: {target.name}", **dots)
        above.set_title(name)

        own = np.cov(hs.T)
        gap = (own - np.cov(ht.T)) / max(own.max(), 1e-30)
        shown = np.argsort(-own.diagonal())[:20]
        image = below.imshow(gap[np.ix_(shown, shown)], cmap="vlag", vmin=-1, vmax=1, aspect="auto")
        below.set_title(f"relative gap: {_relative_gap(hs, ht):.2f}")
        below.set(xlabel="the 20 features that vary most", xticks=[], yticks=[])
    figure.colorbar(image, ax=bottom_row, label="covariance gap / largest variance", shrink=0.9)
    legend_above(figure, markerscale=3)
    return figure


def confusion_matrices(runs: pd.DataFrame) -> Figure:
    """Draw a confusion matrix for each method. A row shows where one true class ends up, in %.

    Parameters
    ----------
    runs : DataFrame
        Run records with the paper's six classes. Each method's are summed.

    Returns
    -------
    matplotlib.figure.Figure
    """
    methods = runs.groupby("method", sort=False)
    figure, axes = panels(len(methods), height=3.5, sharey=True)
    for ax, (name, rows) in zip(axes, methods):
        counts = matrices(np.concatenate(rows["confusion"].tolist())).sum(0)
        percent = 100 * counts / np.maximum(counts.sum(1, keepdims=True), 1)
        table = pd.DataFrame(percent, CLASSES, CLASSES)
        sns.heatmap(table, annot=True, fmt=".0f", cmap="Blues", vmin=0, vmax=100, cbar=False, ax=ax)
        ax.set(title=name, xlabel="predicted (% of the row)")
    axes[0].set_ylabel("true class")
    return figure


def _alignment_name(model: NeuralClassifier) -> str:
    own_name = getattr(model.alignment, "__name__", "alignment")  # of a reader's function
    return ALIGNMENT_NAMES.get(str(model.alignment), own_name)


def _embedded(model: NeuralClassifier, *domains: Domain) -> list[np.ndarray]:
    return [model.embed(domain.sample(SAMPLE).X).astype(float) for domain in domains]


def _relative_gap(hs: np.ndarray, ht: np.ndarray) -> float:
    own = np.cov(hs.T)
    return float(np.linalg.norm(own - np.cov(ht.T)) / np.linalg.norm(own)) if own.any() else np.nan
