"""The package as a whole: its promises, its imports, and its set-up files."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from importlib.util import resolve_name

import pytest

import dcoral
from dcoral.common.files import PACKAGE, PROJECT, atomic

LAYERS = """common logs labels workload features losses models history scoring scheduler site
    study plots commands cli __main__""".split()
SOURCES = {path.relative_to(PACKAGE).as_posix(): path.read_text() for path in PACKAGE.rglob("*.py")}
ON_CONDA = {"matplotlib": "matplotlib-base", "seaborn": "seaborn-base", "torch": "pytorch-cpu"}
ON_CONDA |= {"tzdata": "python-tzdata", "nbconvert": "nbconvert-core"}


def imports(file, source):
    """For each import in a file of the package: the name that it binds, and its full name."""
    package = ".".join(["dcoral", *file.split("/")[:-1]])
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((name.asname or name.name.split(".")[0], name.name) for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((name.asname or name.name, f"{module}.{name.name}") for name in node.names)


def wrong_imports(file, source):
    """Those that point up the layers."""
    allowed = [*LAYERS[: LAYERS.index(file.split("/")[0].removesuffix(".py")) + 1], "__version__"]
    ours = [
        name.partition(".")[2]
        for _, name in imports(file, source)
        if name.split(".")[0] == "dcoral"
    ]
    return [name for name in ours if name.split(".")[0] not in allowed]


def foreign_globals(file):
    """What a file's compiled functions read from other folders, directly or through constants."""
    tree, folder = ast.parse(SOURCES[file]), ".".join(["dcoral", *file.split("/")[:-1]])
    loops = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
        and re.search("compiled|inlined", str(list(map(ast.unparse, node.decorator_list))))
    ]
    read = names_in(*(line for loop in loops for line in loop.body))
    for line in reversed(tree.body):
        if isinstance(line, ast.Assign | ast.AnnAssign) and read & names_in(
            line, context=ast.Store
        ):
            read |= names_in(line)
    own = {f"{folder}.{path.stem}" for path in (PACKAGE / file).parent.glob("*.py")}
    ours = [
        name
        for bound, name in imports(file, SOURCES[file])
        if bound in read and name.startswith("dcoral.")
    ]
    return [name for name in ours if not {name, name.rpartition(".")[0]} & own]


def names_in(*trees, context=ast.Load):
    nodes = (node for tree in trees for node in ast.walk(tree))
    return {
        node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, context)
    }


def test_every_promised_name_loads():
    assert all(getattr(dcoral, name) is not None for name in dcoral.__all__)
    assert {"read_log", "label", "CLASSES", "paper_features", "coral_loss", "DCORAL"} <= set(
        dcoral.__all__
    )


def test_imports_point_one_way():
    files = set(SOURCES) - {"__init__.py"}
    assert {file: wrong for file in files if (wrong := wrong_imports(file, SOURCES[file]))} == {}


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("logs/read.py", "from dcoral import study"),
        ("logs/read.py", "import dcoral.site.report"),
        ("logs/read.py", "from ..study import grid"),
        ("logs/formats/swf.py", "def late():\n    from ... import labels"),
        ("logs/read.py", "from dcoral import predict"),
        ("logs/read.py", "import dcoral"),
    ],
)
def test_a_wrong_import_is_caught(file, line):
    assert wrong_imports(file, line)


@pytest.mark.parametrize(
    ("part", "barred"),
    [
        ("engine", r"study\.(studies|display)|history|losses|models\.(?!protocol)"),
        ("display", r"study\.(studies|engine\.(grid|fits|runner))"),
        ("studies", r"study\.display"),
    ],
)
def test_the_parts_of_study_keep_to_their_jobs(part, barred):
    files = [file for file in SOURCES if file.startswith(f"study/{part}/")]
    names = [name for file in files for _, name in imports(file, SOURCES[file])]
    assert names and [name for name in names if re.match(rf"dcoral\.({barred})", name)] == []


def test_compiled_code_reads_only_its_own_folder():
    """Its cache is renewed when that folder changes, and at no other time."""
    assert {file: found for file in SOURCES if (found := foreign_globals(file))} == {}
    with_numba = [
        file
        for file in SOURCES
        if re.search(r"import numba|from numba import", SOURCES[file])  # not its uncached helpers
    ]
    assert with_numba == ["common/compiled.py"]


@pytest.mark.parametrize("value", ["EDGES[0]", "FIRST"])
def test_a_foreign_global_is_caught(monkeypatch, value):
    constants = "from dcoral.labels import EDGES\nFIRST = EDGES[0]\n"
    source = f"{constants}@compiled\ndef loop():\n    return {value}"
    monkeypatch.setitem(SOURCES, "history/new.py", source)
    assert foreign_globals("history/new.py") == ["dcoral.labels.EDGES"]


def test_the_set_up_files_cover_every_import():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    declared = {
        re.match(r"[\w-]+", line)[0]
        for line in project["dependencies"] + project["optional-dependencies"]["dask"]
    }
    pinned = set(re.findall(r"- ([\w-]+)=", (PROJECT / "environment.yml").read_text()))
    modules = {name.split(".")[0] for file in SOURCES for _, name in imports(file, SOURCES[file])}
    installed = metadata.packages_distributions()
    for module in modules - sys.stdlib_module_names - {"dcoral"}:
        assert {name.lower() for name in [module, *installed.get(module, [])]} & declared, (
            f"pyproject lacks {module}"
        )
    assert {ON_CONDA.get(name, name) for name in declared} <= pinned


def test_a_read_only_install_with_no_home_works(tmp_path):
    """A file stands where each cache folder would go, which stops root as well."""
    package = shutil.copytree(
        PACKAGE, tmp_path / "dcoral", ignore=shutil.ignore_patterns("__pycache__")
    )
    for path in (
        tmp_path / "home",
        *(init.with_name("__pycache__") for init in package.rglob("__init__.py")),
    ):
        path.touch()
    before = set(tmp_path.rglob("*"))
    environment = {"HOME": str(tmp_path / "home"), "NUMBA_OPT": "0"}
    command = [sys.executable, "-m", "dcoral", "replay", "synthetic-B", "--json"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "bounded_slowdown" in done.stdout, done.stderr
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("arguments", [["--help"], ["inspect", "synthetic-B"]])
def test_light_commands_load_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "dcoral", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert re.search(r"\| +dcoral\.cli$", imported, re.MULTILINE)
    assert not re.search(r"\| +(torch|xgboost|numba|sklearn)$", imported, re.MULTILINE)


def test_the_light_install_is_part_of_the_whole_one():
    whole = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    lines = (PROJECT / "requirements-admin.txt").read_text().splitlines()
    assert {line for line in lines if not line.startswith("#")} < set(whole)


def test_binder_has_the_same_environment():
    assert (PROJECT / "binder" / "environment.yml").read_text() == (
        PROJECT / "environment.yml"
    ).read_text()


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as scratch:
        scratch.write_text("ne")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("say('work', (1, 2), at_most=1), within('work', 1, 2, 'GB')", 0),
        ("say('work', (2, 1), at_most=1)", 1),
        ("say('work', (1, 2), at_least=3)", 1),
        ("within('work', 3, 2, 'GB')", 1),
    ],
)
def test_a_benchmark_that_misses_fails(line, status):
    command = [sys.executable, "-c", f"from measure import *; main(lambda: ({line}))"]
    done = subprocess.run(
        command, cwd=PROJECT / "tests" / "benchmarks", capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.count("MISSED"), done.stderr) == (status, status, "")


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_a_file_that_is_replaced_keeps_its_permissions(tmp_path, mode):
    path = tmp_path / "report.html"
    path.write_text("old")
    path.chmod(mode)
    with atomic(path) as scratch:
        assert scratch.stat().st_mode & 0o777 == mode  # before a word is written
        scratch.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)
