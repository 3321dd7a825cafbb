"""A full disk, Ctrl-C or a slip of the name leaves what was there before."""

import errno
import os
import sys
import time
from pathlib import Path

import numba
import pytest
from matplotlib.figure import Figure

import forehear
from forehear import stimuli
from forehear.core.parallel import parallel_map
from forehear.core.simd.compiling import kernel

COMMANDS = [
    "expect trials.csv --feature f1_hz -o out/heard.png --memory",
    "fit contraction trials.csv --models linear --accuracy 0 101 -o out --folds",
]


def files():
    """All but the finished fits, which are kept so that a rerun need not repeat them."""
    paths = (path for path in Path("out").rglob("*") if path.parent.name != "fits")
    return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("mishap", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_write_that_stops_changes_nothing(run, monkeypatch, command, mishap):
    forehear.simulate("contraction", stimuli.Contraction().design(rng=0), "trials.csv", seed=0)
    assert run(f"{command} 3")[0] == 0
    before = files()

    def stop_halfway(path, _):
        path.write_text("half")
        raise mishap

    # A figure goes straight to its file, unless a report shows it too.
    savefig = Figure.savefig
    monkeypatch.setattr(Path, "write_bytes", stop_halfway)
    monkeypatch.setattr(
        Figure,
        "savefig",
        lambda figure, to, **options: (
            stop_halfway(to, figure) if isinstance(to, Path) else savefig(figure, to, **options)
        ),
    )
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
    assert "no record that this command wrote it" in run(command)[2]
    assert output.read_text().startswith("listener")
    assert run(f"{command} --force")[0] == run(command)[0] == 0


@pytest.mark.parametrize("mishap", ["full disk", "damaged index"])
def test_a_kernel_runs_though_its_cache_fails(tmp_path, monkeypatch, mishap):
    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left")

    def compiled():
        def double(x):
            return 2 * x

        return kernel(double)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    with monkeypatch.context() as patch:
        if mishap == "full disk":
            patch.setattr("os.replace", fill_the_disk)
        else:
            compiled()(1)
            next(tmp_path.rglob("*.nbi")).write_bytes(b"")
        assert compiled()(2) == 4
    compiled()(3)
    assert (again := compiled())(4) == 8
    assert again.stats.cache_hits


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a file's name must be Unicode")
@pytest.mark.parametrize("verb", ["expect", "pitch"])
def test_a_latin_1_name_does_not_end_a_batch_that_draws(run, verb):
    names = [os.fsdecode("in/café.wav".encode("latin-1")), "in/été.wav"]
    for name in names:
        forehear.write_sound(stimuli.melody([200, 300], tone_s=0.17), name)
    status, _, error = run(f"{verb} in -o out --format svg --format nc --format mat --jobs 1")
    assert (status, "2 done" in error) == (0, True)
    figures = [Path("out", Path(name).stem + ".svg").read_text("utf-8") for name in names]
    assert r"caf\xe9.wav" in figures[0]
    assert "été.wav" in figures[1]
    assert "2 skipped" in run(f"{verb} in -o out --format svg")[2]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a file's name must be Unicode")
def test_a_report_can_name_a_latin_1_recording(run, inputs):
    Path("person_raw.fif").rename(name := os.fsdecode(b"caf\xe9_raw.fif"))
    assert run(f"eeg {name} --events events.csv --predictor x -o out")[0] == 0
    assert r"caf\xe9_raw.fif" in Path("out/report.html").read_text("utf-8")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a file's name must be Unicode")
def test_a_listener_can_be_named_after_a_latin_1_file(run, inputs):
    Path("trials.csv").rename(name := os.fsdecode(b"caf\xe9.csv"))
    options = "--models observer-fixed --accuracy 0 101 --folds 2"
    assert run(f"fit contraction {name} {options} -o out")[0] == 0
    assert r"caf\xe9" in Path("out/listeners.csv").read_text("utf-8")
