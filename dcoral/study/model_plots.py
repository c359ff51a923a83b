"""Figures that look inside the features and the networks."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
import torch
from matplotlib.figure import Figure
from scipy.stats import ks_2samp
from sklearn.decomposition import PCA

from dcoral.common.style import BLUE, ORANGE, duration_ticks, panels
from dcoral.labels import CLASSES
from dcoral.losses import coral_loss
from dcoral.models.neural import NeuralClassifier
from dcoral.scoring.metrics import matrices
from dcoral.study.engine.domains import Domain


def distributions(domains: Mapping[str, Domain], features: Sequence[str]) -> Figure:
    figure, axes = panels(len(features), height=2.9, sharey=True)
    for ax, feature in zip(axes, features):
        for name, domain in domains.items():
            sns.ecdfplot(domain.X[feature].clip(lower=1).rename(None), log_scale=True, label=name, ax=ax)
        ax.set(xlabel=feature, ylabel="share of jobs at or below")
        if "procs" not in feature:
            duration_ticks(ax.xaxis, skip=(900, 25_200, 604_800))
    axes[0].legend()
    return figure


def shift(comparisons: Mapping[str, tuple[Domain, Domain]]) -> Figure:
    """Each feature's Kolmogorov-Smirnov distance between two domains: 0 if alike, 1 if they do not overlap."""
    features = next(iter(comparisons.values()))[0].X.columns
    distances = {
        name: [ks_2samp(a.X[feature], b.X[feature], method="asymp").statistic for feature in features]
        for name, (a, b) in comparisons.items()
    }
    figure, (ax,) = panels(height=1.9 + 0.33 * len(comparisons))
    table = pd.DataFrame(distances, features).T
    sns.heatmap(
        table,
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
    axes[1].set(xlabel="step", ylabel="CORAL term, before its weight", yscale="log")
    axes[0].legend()
    return figure


def bottlenecks(models: Mapping[str, NeuralClassifier], source: Domain, target: Domain) -> Figure:
    """Above, each model's bottleneck features on two principal axes; below, the gap between their covariances."""
    figure, axes = panels(len(models), 2, height=3)
    for above, below, (name, model) in zip(axes, axes[len(models) :], models.items()):
        hs, ht = (model.embed(domain.sample(2000).X).astype(float) for domain in (source, target))
        with np.errstate(invalid="ignore"):  # a network that has collapsed has no variance to explain
            plane = PCA(2, random_state=0).fit(np.vstack([hs, ht]))
        for features, title, colour in ((hs, f"source: {source.name}", BLUE), (ht, f"target: {target.name}", ORANGE)):
            above.scatter(*plane.transform(features).T, s=5, alpha=0.35, color=colour, lw=0, label=title)
        above.set_title(name)
        own, gap = np.cov(hs.T), np.cov(hs.T) - np.cov(ht.T)
        busiest = np.argsort(-own.diagonal())[:20]
        scale = max(own.max(), 1e-30)
        image = below.imshow(gap[np.ix_(busiest, busiest)] / scale, cmap="vlag", vmin=-1, vmax=1, aspect="auto")
        loss = float(coral_loss(torch.from_numpy(hs), torch.from_numpy(ht)))
        relative = np.linalg.norm(gap) / max(np.linalg.norm(own), 1e-30)
        below.set(title=f"CORAL loss {loss:.1e}\ngap / source covariance: {relative:.2f}", xticks=[], yticks=[])
        below.set_xlabel("the 20 features that vary most")
    figure.colorbar(image, ax=axes[len(models) :], label="covariance gap / largest variance", shrink=0.9)
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, markerscale=3, frameon=False
    )
    return figure


def confusions(runs: pd.DataFrame) -> Figure:
    """One matrix per method, summed over its runs. A row shows where one true class ends up."""
    groups = list(runs.groupby("method", sort=False))
    figure, axes = panels(len(groups), height=3.5, sharey=True)
    for ax, (name, rows) in zip(axes, groups):
        counts = matrices(np.concatenate(rows["confusion"].tolist())).sum(0)
        shares = pd.DataFrame(100 * counts / np.maximum(counts.sum(1, keepdims=True), 1), CLASSES, CLASSES)
        sns.heatmap(shares, annot=True, fmt=".0f", cmap="Blues", vmin=0, vmax=100, cbar=False, ax=ax)
        ax.set(title=name, xlabel="predicted (% of the row)")
    axes[0].set_ylabel("true class")
    return figure
