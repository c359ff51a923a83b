"""The pages' figures on the paper's methods, from the committed records."""

from functools import cache

import pandas as pd

from dcoral import study
from dcoral.study.display.claims import mean_cells
from dcoral.study.studies import literal, methods

runs = cache(study.load_results)
BOUND = "DCORAL (upper bound)"


def _means(records: pd.DataFrame) -> pd.Series:
    return study.table(records).loc["mean"]


def _reading(name: str) -> pd.DataFrame:
    return runs("literal")[runs("literal")["variant"] == name]


def _points(records: pd.DataFrame, method: str, other: str) -> str:
    ours, theirs = (records[records["method"] == name] for name in (method, other))
    return study.format_gain(**study.gain(ours, theirs))


def table_1() -> pd.DataFrame:
    table = study.table(runs("table1")).T
    return table.assign(published=_means(study.published(1))).rename_axis("method")


def upper_bound(records: pd.DataFrame) -> pd.DataFrame:
    """Each pair's runs with its best CORAL weight, which takes target labels to choose."""
    means = records.groupby(["source", "target", "variant"], as_index=False)["accuracy"].mean()
    best = means.loc[means.groupby(["source", "target"])["accuracy"].idxmax()]
    return records.merge(best.drop(columns="accuracy")).assign(method=BOUND)


def beside_bound(table1: pd.DataFrame, records: pd.DataFrame) -> pd.DataFrame:
    """The runs of the upper bound, and its rivals' on the same seeds."""
    rivals = table1[table1["seed"].isin(records["seed"])]
    return pd.concat([rivals, upper_bound(records)], ignore_index=True)


def bound() -> str:
    both = beside_bound(runs("table1"), runs("bound"))
    return (
        f"With each pair's best CORAL weight of 1, 30 and 1,000, DCORAL is "
        f"{_points(both, BOUND, 'CNN')} against the CNN, and "
        f"{_points(both, BOUND, 'vote rule')} against the vote rule. That choice takes the "
        "target's labels, so it is an upper bound. Both sides have the same three seeds."
    )


def own_labels() -> str:
    means = study.domain_gap_table(runs("table1"), runs("gap"))["mean"].str.split().str[0]
    return (
        f"On each target's second half, XGB scores {means['XGB']}. Trained on that target's own "
        f"first half it scores {means['XGB, own first half']}, and the vote rule scores "
        f"{means['vote rule']}."
    )


def unstated_choices() -> pd.DataFrame:
    table = study.table(runs("ablation"), rows="variant")
    choices = ["headline", "no scaling", "plain z-score", "raw ids, absolute times"]
    return table.loc[choices, ["XGB", "CNN", "DCORAL"]].rename_axis("choice")


def literal_reading() -> pd.DataFrame:
    theirs = mean_cells(study.published(1))
    arithmetic = mean_cells(_reading("literal"))[literal.ARITHMETIC]
    trained = study.agreement_with_published(_reading("literal"))
    columns = {
        "our Table 1": study.agreement_with_published(runs("table1"))["correlation"],
        "arithmetic": theirs.corrwith(arithmetic),
        "trained": trained["correlation"],
        "distance, arithmetic": theirs.sub(arithmetic, axis=0).abs().mean(),
        "distance, trained": trained["distance"],
    }
    return pd.DataFrame(columns).map("{:.2f}".format).rename_axis("published row")


def other_scalings() -> str:
    theirs = mean_cells(study.published(1))["Bi-LSTM"]
    found = [
        f"{theirs.corr(mean_cells(_reading(name))[literal.ARITHMETIC]):.2f} with {name}"
        for name in literal.SCALINGS
        if name != literal.LITERAL
    ]
    guess = _means(runs("table1"))["commonest class"]
    return (
        "Other scalings by log fit less well. The arithmetic's correlation with the Bi-LSTM's row "
        f"is {study.listed(found)}. Under the literal reading, CORAL gains "
        f"{_points(_reading('literal'), 'DCORAL', 'CNN')}. The published gain is measured from a "
        f"CNN at {_means(study.published(1))['CNN']}, below the {guess} of always guessing the "
        "source's commonest class."
    )


def controls() -> pd.DataFrame:
    gains = study.gains(runs("controls"), "method", "CNN", within="variant")
    table = study.gains_table(gains, "variant", "method").add_suffix("'s gain")
    table.insert(0, "CNN", study.table(runs("controls"), rows="variant")["CNN"])
    return table.rename_axis("made shift")


def table_2() -> pd.DataFrame:
    months = dict(list(runs("table2").groupby("dataset", sort=False)))
    table = pd.DataFrame({name: _means(part) for name, part in months.items()})
    table.loc["CORAL's gain"] = [_points(part, "DCORAL", "CNN") for part in months.values()]
    return table.assign(**{"published (NCAR)": _means(study.published(2))}).rename_axis("method")


def alignments() -> pd.DataFrame:
    redrawn = study.gains(runs("shares"), "variant", "none").assign(method="FF, equal shares")
    gains = pd.concat([study.gains(runs("adaptation"), "variant", "none"), redrawn])
    return study.gains_table(gains, "variant", "method").rename_axis("alignment")


def full_width() -> str:
    full = runs("width").query("method == 'DCORAL'")["accuracy"].item()
    usual = runs("sweep").query("variant == '1' and source == 'CTC' and target == 'KTH'")
    return (
        f"From CTC to KTH, with one seed, DCORAL scores {full:.3f} at AlexNet's full width, and "
        f"{usual['accuracy'].item():.3f} at our quarter of it."
    )


def winners() -> pd.DataFrame:
    settings = {
        name: ", ".join(f"{key}={value}" for key, value in chosen.items())
        for name, chosen in methods.SEARCHED.items()
    }
    return pd.Series(settings).to_frame("Table 1's settings").rename_axis("method")


def cpu_hours() -> str:
    hours = study.load_summary("runs")["seconds"].sum() / 3600
    return f"By their records, the `paper` profile's fits take {hours:.0f} hours of CPU time."
