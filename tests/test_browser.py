"""JupyterLab in a real browser. papermill sends one cell at a time, but Run All sends them all."""

import json
import os
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from conftest import missing
from playwright.sync_api import sync_playwright

import dcoral
from dcoral.site import examine, write_report
from dcoral.study.reproduce import NOTEBOOKS

SERVER = [
    *["-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"],
    "--LabApp.expose_app_in_browser=True",
    # Nothing may be fetched from the internet.
    "--LabApp.news_url=None",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]
RUN_ALL = """async (parameters) => {
    const panel = jupyterapp.shell.currentWidget;
    await panel.sessionContext.ready;
    const cells = [...panel.model.cells].filter((cell) => cell.type === "code");
    cells[0].sharedModel.setSource(parameters);
    await jupyterapp.commands.execute("notebook:run-all-cells").catch(() => {});
    await panel.sessionContext.session.kernel.requestKernelInfo();  // answered after every cell
    return cells.map((cell) => cell.outputs.toJSON());
}"""
NAMES = """async () => {
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    const request = {code: "", user_expressions: {names: "' '.join(globals())"}};
    const reply = await kernel.requestExecute(request).done;
    return reply.content.user_expressions.names.data["text/plain"].slice(1, -1).split(" ");
}"""


@pytest.fixture
def lab(tmp_path):
    """A page that shows notebook 01."""
    chromium = shutil.which("chromium") or missing("Chromium is not installed")
    nbformat.write(nbformat.read(NOTEBOOKS["01"], 4), tmp_path / "copy.ipynb")
    folders = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "IPYTHONDIR"]
    env = os.environ | dict.fromkeys(folders, str(tmp_path / "jupyter"))
    with subprocess.Popen([sys.executable, *SERVER], cwd=tmp_path, env=env) as server:
        try:
            # The server writes this page after the file that holds its address.
            while not list(tmp_path.glob("jupyter/jpserver-*-open.html")):
                assert server.poll() is None
                time.sleep(0.1)
            about = json.loads(next(tmp_path.glob("jupyter/jpserver-*.json")).read_text())
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=chromium).new_page()
                page.goto(f"{about['url']}lab/tree/copy.ipynb?token={about['token']}")
                page.wait_for_selector(".jp-CodeCell", timeout=120_000)
                yield page
        finally:
            server.terminate()


def test_run_all_stops_at_a_mistyped_parameter_and_forgets_the_old_settings(lab):
    cells = nbformat.read(NOTEBOOKS["01"], 4).cells
    defaults = next(cell.source for cell in cells if cell.cell_type == "code")

    def run_all(targets):
        """Return the errors of the last cell that showed anything, and that cell's position."""
        lines = [defaults, 'profile = "smoke"', 'out = "out"', f"targets = {targets}"]
        outputs = lab.evaluate(RUN_ALL, "\n".join(lines))
        last = max(position for position, shown in enumerate(outputs) if shown)
        return [one["ename"] for shown in outputs for one in shown if "ename" in one], last

    errors, last = run_all('"synthetic-A"')
    assert errors == [] and last > 3
    made = set(lab.evaluate(NAMES))
    assert run_all('"synthetic-B') == (["SyntaxError"], 0)
    assert run_all('"synthetic-Z"') == (["LogError"], 1)
    assert made - set(lab.evaluate(NAMES)) == {"experiment"}
    assert run_all('"synthetic-B"') == ([], last)


def test_the_reports_answer_is_whole_on_a_small_phones_first_screen(site, tmp_path, monkeypatch):
    monkeypatch.setattr("dcoral.site.verdict.FEWEST_DAYS", 7)
    monkeypatch.setattr("dcoral.scheduler.comparison.MOST_REPEATS", 2)
    monkeypatch.setitem(sys.modules, "dcoral.site.accuracy", None)  # no model is needed
    # No replay fits, which takes the most words to say.
    jobs = site.assign(start=site["start"] + 10**6, end=site["end"] + 10**6)
    found = examine(dcoral.read_log(jobs), 100)
    assert found.verdict.cause == "no-fit"
    write_report(found, tmp_path / "report.html", "a log")
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium") or missing("Chromium is not installed")
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 320, "height": 568})
        page.goto((tmp_path / "report.html").as_uri())
        box = page.locator("#answer").bounding_box()
        assert box["y"] + box["height"] <= 568
        assert page.evaluate("document.documentElement.scrollWidth") == 320
