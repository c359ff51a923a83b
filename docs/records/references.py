"""The article's references, from docs/references.bib."""

import re
from pathlib import Path

BIBLIOGRAPHY = Path(__file__).parents[1] / "references.bib"


def entries() -> dict[str, dict[str, str]]:
    """Each entry's fields, by how the text cites it, as in "Sun and Saenko, 2016"."""
    found = {}
    for entry in BIBLIOGRAPHY.read_text().split("@")[1:]:
        fields = dict(re.findall(r"(\w+) = \{(.*)\},", entry))
        surnames = [author.partition(",")[0] for author in fields["author"].split(" and ")]
        authors = f"{surnames[0]} et al." if len(surnames) > 2 else " and ".join(surnames)
        found[f"{authors}, {fields['year']}"] = fields
    return dict(sorted(found.items()))


def listed() -> list[str]:
    items = []
    for citation, fields in entries().items():
        venue = fields.get("journal") or fields.get("booktitle")
        items.append(f"{citation}. *{fields['title']}.*" + (f" {venue}." if venue else ""))
    return items
