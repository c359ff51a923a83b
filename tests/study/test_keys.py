"""A fit is reused exactly while nothing that it depends on has changed."""

import os
import shutil
import subprocess
import sys

import pytest

from dcoral.study.engine import keys

CODE = """
import functools, numpy as np, torch, dcoral, helper
SCALE = 2
TABLE = np.arange(3)
def inner(x):
    return x * SCALE + TABLE[0] + helper.OFFSET + len(open("weights.txt").read())
def scaled(factor):
    return lambda x: factor * inner(x)
class Critic(torch.nn.Module):
    def __init__(self, level=1.0):
        super().__init__()
        self.level = torch.nn.Parameter(torch.tensor(level))
        self.apply_to = scaled(3)
    @staticmethod
    def norm(x):
        return x.abs()
    def forward(self, hs, ht, power=2):
        return self.norm(self.apply_to(hs - ht)) ** power
model = dcoral.FF(alignment=Critic(0.5))
"""


def key(code):
    names = {"__name__": "__main__"}
    exec(code, names)
    sys.modules.pop("helper")
    return keys.key_of(names["model"])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "helper.py").write_text("OFFSET = 1")
    (tmp_path / "weights.txt").write_text("1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return tmp_path


def test_a_readers_code_has_the_same_key_in_another_process(folder):
    script = f"\n\n{CODE}\nfrom dcoral.study.engine.keys import key_of\nprint(key_of(model))"
    assert (
        subprocess.check_output([sys.executable, "-B", "-c", script], text=True) == key(CODE) + "\n"
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SCALE = 2", "SCALE = 3"),
        ("arange(3)", "arange(4)"),
        ("x * SCALE", "x / SCALE"),
        ("scaled(3)", "scaled(4)"),
        ("x.abs()", "x.relu()"),
        ("power=2", "power=1"),
        ("Critic(0.5)", "Critic(0.25)"),
    ],
)
def test_any_change_to_it_changes_the_key(folder, old, new):
    assert key(CODE) == key(CODE) != key(CODE.replace(old, new))


@pytest.mark.parametrize("file", ["helper.py", "weights.txt"])
def test_so_does_a_change_to_a_file_that_it_reads(folder, file):
    before = key(CODE)
    (folder / file).write_text("OFFSET = 22")
    assert key(CODE) != before


@pytest.mark.parametrize("line", ["import json", "GENERATOR"])
def test_what_cannot_be_seen_is_never_reused(folder, line):
    code = "GENERATOR = (x for x in [])" + CODE.replace("return x.abs()", f"{line}; return x")
    assert key(code) != key(code)


def test_a_change_that_a_fit_can_reach_changes_the_packages_hash(tmp_path, monkeypatch):
    package = shutil.copytree(keys.PACKAGE, tmp_path / "dcoral", ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr(keys, "PACKAGE", package)
    reruns = {
        "features/rules.py": True,
        "history/pretrained.safetensors": True,
        "study/engine/fits.py": True,
        "study/display/result_plots.py": False,
        "scoring/plots.py": False,
        "common/style.py": False,
        "commands/study.py": False,
    }
    for file, expected in reruns.items():
        before = keys.source_hash()
        (package / file).write_bytes((package / file).read_bytes() + b" ")
        assert (keys.source_hash() != before) == expected, file


def test_no_fit_reaches_the_code_that_its_key_leaves_out():
    used = "dcoral.study.engine.grid, dcoral.history.boosted, dcoral.models.relative"
    code = f"import sys, {used}; print(*(name for name in sys.modules if 'dcoral' in name))"
    parts = set(
        subprocess.check_output([sys.executable, "-c", code], text=True).replace(".", " ").split()
    )
    assert "models" in parts and not parts & {
        part.removesuffix(".py") for part in keys.OUT_OF_REACH
    }


def test_a_functions_own_attributes_are_in_its_key():
    def loss(hs, ht):
        return hs

    loss.scale = 1
    first = keys.key_of(loss)
    assert keys.key_of(loss) == first
    loss.scale = 1000
    assert keys.key_of(loss) != first


def test_a_set_of_names_has_one_key_in_every_process():
    code = "from dcoral.study.engine.keys import key_of; print(key_of(lambda k: k in {%s}))"

    def key(names, hash_seed):
        variables = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([sys.executable, "-c", code % names], env=variables)

    kernels = "'rbf', 'linear', 'poly', 'cos'"
    assert key(kernels, "1") == key(kernels, "2") != key("'rbf', 'linear', 'poly'", "1")
