"""Let nbval check the cells whose numbers depend on the processor, to within a tolerance."""

import re

from nbval.plugin import IPyNbCell

from dcoral.study.display.notebook import TRANSIENT

# By a cell's tag, how far a share may move. Training a network magnifies rounding as a seed would.
TOLERANCES = {"nbval-approximate": 0.015, "nbval-trained": 0.15}
NUMBER = re.compile(r"[-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?%?")
# Which of two close models comes out best may differ too.
MODEL = re.compile(r"(?<=best model is )\S+|\S+(?= minus the \S+ rule)")
compare_exactly = IPyNbCell.compare_outputs


def text_of(outputs):
    texts = [one.get("text") or one.get("data", {}).get("text/plain", "") for one in outputs]
    return " ".join(" ".join(texts).split())


def is_close(ours, stored, tolerance):
    """A signed number or a percentage is in points. One above 1 may move by a share of itself."""
    unit = 100 if stored[0] in "+-" or stored.endswith("%") else 1
    ours, stored = (float(text.strip("%").replace(",", "")) / unit for text in (ours, stored))
    return abs(ours - stored) <= tolerance * max(abs(stored), 1)


def is_alike(ours, stored, tolerance):
    ours, stored = (MODEL.sub("model", text) for text in (ours, stored))
    numbers = zip(NUMBER.findall(ours), NUMBER.findall(stored))
    same_words = NUMBER.sub("0", ours) == NUMBER.sub("0", stored)
    return same_words and all(is_close(*pair, tolerance) for pair in numbers)


def compare_outputs(self, test, ref, skip_compare=None):
    tags = TOLERANCES.keys() & set(self.cell.metadata.get("tags", []))
    lasting = [one for one in test if TRANSIENT not in one.get("metadata", {})]
    if not tags:
        return compare_exactly(self, lasting, ref, skip_compare)
    ours, stored = text_of(lasting), text_of(ref)
    self.comparison_traceback = [f"stored: {stored}", f"now: {ours}"]
    return is_alike(ours, stored, TOLERANCES[tags.pop()])


IPyNbCell.compare_outputs = compare_outputs
