"""A full disk, Ctrl-C or a slip of the name leaves what was there before."""

import errno
import time
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import forehear
from forehear import stimuli
from forehear.core.parallel import parallel_map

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


def test_no_thread_runs_on_after_an_interrupt():
    begun, ended = [], []

    def work(item):
        begun.append(item)
        time.sleep(0.01 if item == 0 else 0.05)
        ended.append(item)
        if item == 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(parallel_map(work, range(100), jobs=2))
    assert sorted(begun) == sorted(ended)
    assert len(begun) < 100


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"expect tone.wav --feature level_db -o out.{end}"
            for end in ("csv", "tsv", "json", "nc", "mat")
        ),
        "pitch tone.wav -o out.csv",
        "pitch tone.wav --at 0.1 -o out.csv",
    ],
)
def test_a_named_output_replaces_a_result_but_no_other_work(run, command):
    forehear.write_sound(stimuli.melody([200, 300], tone_s=0.17), "tone.wav")
    (output := Path(command.split()[-1])).write_text("listener,response\n1,0\n")
    assert "holds other work" in run(command)[2]
    assert output.read_text().startswith("listener")
    assert run(f"{command} --force")[0] == run(command)[0] == 0
