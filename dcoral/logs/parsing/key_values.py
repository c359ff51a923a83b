"""The `key=value` text of PBS and Torque accounting records, split many records at a time."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_BLANK = "\x1f"  # stands in for a blank that is part of a value
# A quoted value ends at the quote before the next key; an unquoted one runs on to the next key.
_PAIR = re.compile(r"""[^\s=]+=(?:(["']).*?\1(?=\s+[\w.]+=|\s*$)|\S*(?:\s+[^\s=]+(?=\s|$))*)""")


def split_pairs(texts: Sequence[str], keys: Sequence[str]) -> tuple[dict[str, Any], set[str]]:
    """A column of text for each of `keys` that any record has, and the other keys that occur."""
    record, names, values = _tokens(texts)
    # Blanks inside values are rare, so only those records are looked at one by one.
    irregular = np.unique(record[_is_partial(values)])
    if len(irregular):
        texts = list(texts)
        for row in irregular:
            pairs = _PAIR.finditer(texts[row])
            texts[row] = " ".join(pair[0].replace(" ", _BLANK) for pair in pairs)
        record, names, values = _tokens(texts)

    names = names.dictionary_encode()
    key = pc.index_in(names.dictionary, pa.array(keys)).fill_null(len(keys)).take(names.indices)
    # For each key and record, which token holds the value. The last row takes all other keys.
    token = np.full((len(keys) + 1, len(texts)), -1)
    token[key.to_numpy(), record] = np.arange(len(key))
    columns = {}
    for name, at in zip(keys, token):
        if (at >= 0).any():
            column = pd.Series(values.take(pa.array(at, mask=at < 0)), dtype="str")
            if column.str.startswith(('"', "'")).any():
                column = column.str.replace("""^"(.*)"$|^'(.*)'$""", r"\1\2", regex=True)
            columns[name] = column.str.replace(_BLANK, " ") if len(irregular) else column
    return columns, set(names.dictionary.to_pylist()) - set(keys)


def _is_partial(values: pa.Array) -> np.ndarray:
    """Which tokens have no "=", or open a quote that they do not close."""
    partial = pc.equal(values, '"')
    for quote in "\"'":
        opens = pc.and_not(pc.starts_with(values, quote), pc.ends_with(values, quote))
        partial = pc.or_(partial, opens)
    return partial.fill_null(True).to_numpy(zero_copy_only=False)


def _tokens(texts: Sequence[str]) -> tuple[np.ndarray, pa.Array, pa.Array]:
    """Each blank-separated token's record, text before its first "=", and text after or null."""
    tokens = pc.split_pattern(pa.array(texts, pa.large_string()), " ")
    halves = pc.split_pattern(tokens.values, "=", max_splits=1)
    offsets = halves.offsets.to_numpy()
    first = offsets[:-1]
    after = halves.values.take(pa.array(first + 1, mask=np.diff(offsets) == 1))
    return pc.list_parent_indices(tokens).to_numpy(), halves.values.take(first), after
