import os
import sys
from functools import cache
from pathlib import Path

import pytest
import reader
import sklearn
from hypothesis import HealthCheck, settings

import dcoral
from dcoral.logs.sources import synthetic
from dcoral.logs.sources.download import Unavailable

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=20, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(autouse=True)
def scikit_learn_defaults():
    """Importing skada turns metadata routing on for the whole process."""
    with sklearn.config_context(enable_metadata_routing=False):
        yield


@pytest.fixture(scope="session")
def real_log():
    @cache
    def load(name, **options):
        try:
            return dcoral.load_log(name, **options)
        except Unavailable:
            missing(f"the real log {name} is not here")

    return load


@pytest.fixture(scope="session")
def samples():
    folder = Path(os.environ.get("DCORAL_SAMPLES", "no samples"))
    return (
        folder
        if folder.is_dir()
        else missing("DCORAL_SAMPLES does not name the folder of sample files")
    )


@pytest.fixture(scope="session")
def site():
    return synthetic.generate("synthetic-A", 1500)


@pytest.fixture
def read_text(tmp_path):
    def read(text, name="log", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return dcoral.read_log(tmp_path / name, **options)

    return read


@pytest.fixture
def desk(site, tmp_path, monkeypatch, few_repeats):
    """A reader's folder: their logs, their output/, and no scheduler's commands within reach."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    reader.write_logs(site)
    return tmp_path


@pytest.fixture(scope="session")
def smoke_folder(tmp_path_factory):
    """Where notebooks run under the smoke profile. It is shared, so that each fit is made once."""
    return tmp_path_factory.mktemp("notebooks")


@pytest.fixture
def few_repeats(monkeypatch):
    """For tests that run whole pages and notebooks, and look at no replay's figures."""
    monkeypatch.setattr("dcoral.scheduler.comparison.MOST_REPEATS", 2)
