"""A full disk, or Ctrl-C, leaves what was there before."""

import errno
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import forehear
from forehear import stimuli

COMMANDS = [
    "expect trials.csv --feature f1_hz -o out/heard.png --memory",
    "fit contraction trials.csv --models linear --accuracy 0 101 -o out --folds",
]


def files():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("mishap", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_write_that_stops_changes_nothing(run, monkeypatch, command, mishap):
    forehear.simulate("contraction", stimuli.Contraction().design(rng=0), "trials.csv", seed=0)
    assert run(f"{command} 3")[0] == 0
    before = files()

    def stop_halfway(figure, path):
        path.write_bytes(b"half")
        raise mishap

    monkeypatch.setattr(Figure, "savefig", stop_halfway)
    status, _, error = run(f"{command} 4")
    assert status != 0
    assert ("No space left" in error) == isinstance(mishap, OSError)
    assert files() == before
