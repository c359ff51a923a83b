"""All of the built-in methods on a large log."""

import tempfile
from pathlib import Path

from measure import main, process, within

from dcoral.logs.sources import synthetic, writers


def scoring():
    with tempfile.TemporaryDirectory() as folder:
        writers.write_swf(synthetic.generate("synthetic-A", 250_000), log := Path(folder) / "log")
        seconds, memory, _ = process("-m", "dcoral", "score", log)
    within("dcoral score on 250,000 jobs", seconds, 300, "s")
    within("dcoral score on 250,000 jobs", memory, 2, "GB")


if __name__ == "__main__":
    main(scoring)
