"""All of the built-in methods on a large log, and a researcher's whole table on four logs."""

import re
import tempfile
from contextlib import chdir
from pathlib import Path

from measure import main, process, within

from dcoral.logs.sources import synthetic, writers

PAGE = Path(__file__).parents[2] / "docs" / "extending.md"


def scoring():
    with tempfile.TemporaryDirectory() as folder:
        writers.write_swf(synthetic.generate("synthetic-A", 250_000), log := Path(folder) / "log")
        seconds, memory, _ = process("-m", "dcoral", "score", log)
    within("dcoral score on 250,000 jobs", seconds, 300, "s")
    within("dcoral score on 250,000 jobs", memory, 2, "GB")


def table():
    """The lines with which the researcher's page begins."""
    code = re.search("```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        seconds, _, _ = process("-c", code)
    within("score, write and replay 4 x 10,000 jobs", seconds, 120, "s")


if __name__ == "__main__":
    main(scoring, table)
