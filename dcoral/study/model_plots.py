"""Figures that look inside the features and the networks."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from scipy.stats import ks_2samp
from sklearn.decomposition import PCA

from dcoral.common.checks import check_choice
from dcoral.common.style import BLUE, ORANGE, duration_ticks, panels
from dcoral.labels import CLASSES
from dcoral.models.neural import NeuralClassifier
from dcoral.scoring.metrics import matrices
from dcoral.study.engine.domains import Domain

IN_SECONDS = re.compile(
    r"requested|cpu_time|.*runtime|mean_last_\w+|running_(elapsed|longest)|since_last_end"
)
ALIGNMENT_NAMES = {"coral": "CORAL", "mmd": "MMD", "coral+centres": "CORAL + centres"}


def distributions(domains: Mapping[str, Domain], features: str | Sequence[str]) -> Figure:
    features = [features] if isinstance(features, str) else features
    figure, axes = panels(len(features), width=min(10, 5 * len(features)), height=2.9, sharey=True)
    for ax, feature in zip(axes, features):
        for name, domain in domains.items():
            check_choice("the feature", feature, domain.X)
            sns.ecdfplot(domain.X[feature].rename(None), label=name, ax=ax)
        ax.set(xlabel=feature, ylabel="share of jobs at or below")
        low, high = ax.dataLim.intervalx
        if high > 10:  # linear below 1, so that the jobs at 0 show
            ax.set_xscale("symlog", linthresh=1, linscale=0.5)
            ax.set_xlim(low - 0.2 * max(abs(low), 1), 1.2 * high)
            ax.xaxis.set_major_formatter("{x:,.0f}")
        if high > 10 and IN_SECONDS.fullmatch(feature):
            duration_ticks(ax.xaxis, skip=(900, 25_200, 604_800))
    axes[0].legend()
    return figure


def distances(comparisons: Mapping[str, tuple[Domain, Domain]]) -> pd.DataFrame:
    """Each feature's Kolmogorov-Smirnov distance between two domains: 0 if alike, 1 if they do not overlap."""
    features = next(iter(comparisons.values()))[0].X.columns
    found = {
        name: [
            ks_2samp(a.X[feature], b.X[feature], method="asymp").statistic for feature in features
        ]
        for name, (a, b) in comparisons.items()
    }
    return pd.DataFrame(found, features).T


def shift(comparisons: Mapping[str, tuple[Domain, Domain]]) -> Figure:
    figure, (ax,) = panels(height=1.9 + 0.33 * len(comparisons))
    sns.heatmap(
        distances(comparisons),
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
    figure, axes = panels(2, height=3)
    for name, model in models.items():
        smooth = model.history_.rolling(10, min_periods=1).mean()
        axes[0].plot(smooth["classification"], label=name)
        axes[1].plot(smooth["alignment"].clip(lower=1e-12))
    axes[0].set(xlabel="step", ylabel="cross-entropy on the source")
    terms = " or ".join(dict.fromkeys(map(_alignment_name, models.values())))
    axes[1].set(xlabel="step", ylabel=f"{terms} term, before its weight", yscale="log")
    axes[0].legend()
    return figure


def _alignment_name(model: NeuralClassifier) -> str:
    return ALIGNMENT_NAMES.get(
        str(model.alignment), getattr(model.alignment, "__name__", "alignment")
    )


def effects(models: Mapping[str, NeuralClassifier], source: Domain, target: Domain) -> pd.DataFrame:
    """What training did to each model's bottleneck, and to its answers on the target."""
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
    return table.assign(collapsed=table["collapsed"] | (size < size.max() / 100))


def _embedded(model: NeuralClassifier, *domains: Domain) -> list[np.ndarray]:
    return [model.embed(domain.sample(2000).X).astype(float) for domain in domains]


def _relative_gap(hs: np.ndarray, ht: np.ndarray) -> float:
    own = np.cov(hs.T)
    return float(np.linalg.norm(own - np.cov(ht.T)) / np.linalg.norm(own)) if own.any() else np.nan


def bottlenecks(models: Mapping[str, NeuralClassifier], source: Domain, target: Domain) -> Figure:
    """Above, each model's bottleneck features on two principal axes; below, the gap between their covariances."""
    figure, axes = panels(len(models), 2, height=3)
    for above, below, (name, model) in zip(axes, axes[len(models) :], models.items()):
        hs, ht = _embedded(model, source, target)
        with np.errstate(
            invalid="ignore"
        ):  # a network that has collapsed has no variance to explain
            plane = PCA(2, random_state=0).fit(np.vstack([hs, ht]))
        for features, title, colour in (
            (hs, f"source: {source.name}", BLUE),
            (ht, f"target: {target.name}", ORANGE),
        ):
            above.scatter(
                *plane.transform(features).T,
                s=5,
                alpha=0.35,
                color=colour,
                lw=0,
                label=title,
                rasterized=True,
            )
        collapsed = len(set(model.predict(target.sample(2000).X))) == 1
        above.set_title(f"{name}\ncollapsed: one answer for every job" if collapsed else name)
        own, gap = np.cov(hs.T), np.cov(hs.T) - np.cov(ht.T)
        busiest = np.argsort(-own.diagonal())[:20]
        scale = max(own.max(), 1e-30)
        image = below.imshow(
            gap[np.ix_(busiest, busiest)] / scale, cmap="vlag", vmin=-1, vmax=1, aspect="auto"
        )
        below.set(
            title=f"gap / source covariance: {_relative_gap(hs, ht):.2f}", xticks=[], yticks=[]
        )
        below.set_xlabel("the 20 features that vary most")
    figure.colorbar(
        image, ax=axes[len(models) :], label="covariance gap / largest variance", shrink=0.9
    )
    figure.legend(
        *axes[0].get_legend_handles_labels(),
        loc="outside upper center",
        ncols=2,
        markerscale=3,
        frameon=False,
    )
    return figure


def confusions(runs: pd.DataFrame) -> Figure:
    """One matrix per method, summed over its runs. A row shows where one true class ends up."""
    groups = list(runs.groupby("method", sort=False))
    figure, axes = panels(len(groups), height=3.5, sharey=True)
    for ax, (name, rows) in zip(axes, groups):
        counts = matrices(np.concatenate(rows["confusion"].tolist())).sum(0)
        shares = pd.DataFrame(
            100 * counts / np.maximum(counts.sum(1, keepdims=True), 1), CLASSES, CLASSES
        )
        sns.heatmap(
            shares, annot=True, fmt=".0f", cmap="Blues", vmin=0, vmax=100, cbar=False, ax=ax
        )
        ax.set(title=name, xlabel="predicted (% of the row)")
    axes[0].set_ylabel("true class")
    return figure
