"""The package as a whole: its promises, its imports, and its set-up files."""

import ast
import re
import subprocess
import sys

import pytest

import dcoral
from dcoral.common.files import PACKAGE, PROJECT, atomic

LAYERS = [
    ("checks", "files"),
    ("logs",),
    ("labels", "losses", "resampling", "style"),
    ("features",),
    ("models",),
    ("site",),
    ("study",),
    ("commands",),
    ("cli",),
    ("__main__",),
]


def test_every_promised_name_loads():
    assert all(getattr(dcoral, name) is not None for name in dcoral.__all__)
    assert {"read_log", "label", "CLASSES", "paper_features", "coral_loss", "DCORAL"} <= set(dcoral.__all__)


def test_imports_point_one_way():
    level = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("dcoral."):
                other = node.module.split(".")[1]
                assert other == own or level[other] < level[own], f"{path.name} imports {node.module}"


@pytest.mark.parametrize("arguments", [["--help"], ["inspect", "synthetic-B"]])
def test_light_commands_load_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "dcoral", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert re.search(r"\| +dcoral\.cli$", imported, re.MULTILINE)
    assert not re.search(r"\| +(torch|xgboost|numba|sklearn)$", imported, re.MULTILINE)


def test_binder_has_the_same_environment():
    assert (PROJECT / "binder" / "environment.yml").read_text() == (PROJECT / "environment.yml").read_text()


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as scratch:
        scratch.write_text("ne")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
