"""Fail if a built site has a broken link or anchor, or loads anything from outside itself."""

import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

ATTRIBUTES = ("href", "xlink:href", "src", "data", "poster")
IN_CSS = re.compile(r"""(?:url\(\s*["']?|@import\s*["'])([^"')]+)""")


@cache
def parsed(page: Path) -> BeautifulSoup:
    return BeautifulSoup(page.read_text("utf-8"), "html.parser")


@cache
def anchors(page: Path) -> set[str]:
    return {tag["id"] for tag in parsed(page).find_all(id=True)}


def addresses(file: Path) -> Iterator[tuple[str, bool]]:
    """Yield each address in a page or stylesheet, and whether it is loaded without a click."""
    if file.suffix == ".css":
        yield from ((address, True) for address in IN_CSS.findall(file.read_text("utf-8")))
        return
    for tag in parsed(file).find_all():
        found = [tag[name] for name in ATTRIBUTES if tag.has_attr(name)]
        found += re.findall(r"(?:^|,\s)\s*(\S+)", tag.get("srcset", ""))
        found += IN_CSS.findall(tag.text if tag.name == "style" else tag.get("style", ""))
        if tag.get("http-equiv") == "refresh":
            found += re.findall(r"url=(.+)", tag["content"])
        yield from ((address, tag.name != "a") for address in found)


def fault(site: Path, file: Path, address: str, is_loaded: bool) -> str | None:
    url = urlsplit(address)
    if url.scheme or url.netloc:
        return "is loaded from outside" if is_loaded and url.scheme != "data" else None
    target = (file.parent / unquote(url.path)).resolve() if url.path else file
    if not (target.is_relative_to(site) and target.is_file()):
        return "is not in the site"
    if url.fragment and target.suffix == ".html" and unquote(url.fragment) not in anchors(target):
        return "has no such anchor"
    return None


def faults(site: Path) -> list[str]:
    site = site.resolve()
    if not (site / "index.html").is_file():
        return [f"{site} has no index.html"]
    return [
        f"{file.relative_to(site)}: {address} {found}"
        for file in sorted([*site.rglob("*.html"), *site.rglob("*.css")])
        for address, is_loaded in addresses(file)
        if (found := fault(site, file, address, is_loaded))
    ]


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
