import os
from pathlib import Path

import pytest

from forehear.cli import main

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_collection_modifyitems(items):
    """The studies take as long as all the rest, so one worker starts on them at once."""
    items.sort(key=lambda item: item.path.name != "test_replication.py")


@pytest.fixture(scope="session")
def data():
    """Other people's recordings and files, which are not part of the project."""
    if not PUBLIC_DATA.is_dir():
        stop = pytest.fail if os.environ.get("FOREHEAR_NEEDS_DATA") else pytest.skip
        stop("the public test data are not in ../shared/data")
    return PUBLIC_DATA


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. Return its exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(command, *paths):
        with pytest.raises(SystemExit) as stop:
            main([*command.split(), *map(str, paths)])
        return stop.value.code, *capsys.readouterr()

    return run
