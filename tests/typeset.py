"""Compile a piece of LaTeX, as a paper would."""

import shutil
import subprocess

from conftest import missing


def typeset(tabular, folder):
    """Fail unless it compiles. Returns TeX's list of what it put on the page."""
    if not shutil.which("pdflatex"):
        missing("pdflatex is not installed")
    preamble = r"\documentclass{article}\usepackage{booktabs}\showoutput\begin{document}"
    (folder / "paper.tex").write_text(f"{preamble}\n{tabular}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    log = (folder / "paper.log").read_text(errors="replace")
    assert done.returncode == 0, log[-2000:]
    return log
