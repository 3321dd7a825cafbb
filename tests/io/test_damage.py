"""A damaged file is read or refused. It never gives a traceback, a crash or a wait for ever."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import forehear
from forehear import InputError
from forehear.io.midi import read_score
from forehear.io.tables import read_table

CASES = Path(__file__).parent / "cases"
RESULT = Path(__file__).parents[1] / "product/format-1/expect.nc"


def mutated(data, seed):
    rng, copy = np.random.default_rng(seed), np.frombuffer(data, np.uint8).copy()
    count = rng.integers(1, 9)
    copy[rng.integers(len(copy), size=count)] = rng.integers(256, size=count)
    return copy.tobytes()


def refusals(read, source, folder, seeds):
    data, path, refused = source.read_bytes(), folder / f"damaged{source.suffix}", 0
    for seed in seeds:
        path.write_bytes(mutated(data, seed))
        try:
            read(path)
        except InputError:
            refused += 1
    return refused


@pytest.mark.parametrize(
    ("read", "source", "count"),
    [
        (forehear.load, RESULT, 3),  # few, as each refusal starts a process
        (read_table, CASES / "cells_v73.mat", 20),
        (read_table, CASES / "ref_errors.xlsx", 300),
        (read_score, CASES / "pitch_bend.mid", 300),
    ],
    ids=["nc", "mat", "xlsx", "mid"],
)
def test_seeded_mutations(tmp_path, read, source, count):
    assert refusals(read, source, tmp_path, range(count)) > 0
    read(source)


def test_a_damaged_name_in_a_spreadsheets_archive(tmp_path):
    data = bytearray((CASES / "ref_errors.xlsx").read_bytes())
    entry = data.index(b"PK\1\2")
    data[entry + 9], data[entry + 46] = 0x08, 0xFF  # says that its name is UTF-8, and it is not
    (tmp_path / "a.xlsx").write_bytes(data)
    with pytest.raises(InputError, match="or it is damaged"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")
@pytest.mark.parametrize("dtype", [float, [("a", "f4"), ("b", "U2")]])
def test_seeded_mutations_of_a_numpy_file(tmp_path, dtype):
    np.save(tmp_path / "a.npy", np.ones(4, dtype))
    assert refusals(read_table, tmp_path / "a.npy", tmp_path, range(500)) > 250


def test_a_file_that_crashes_scipy_does_not_end_a_batch(tmp_path):
    for name in "abc":
        savemat(tmp_path / f"{name}.mat", {"x": np.sin(np.arange(20.0))})
    data = bytearray((tmp_path / "b.mat").read_bytes())
    data[176:178] = b"\xff\x7f"  # the type of the numbers, which SciPy looks up unchecked
    (tmp_path / "b.mat").write_bytes(data)
    command = [sys.executable, "-m", "forehear", "expect", tmp_path, "-o", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "b.mat: this is not a MATLAB file that can be read, or it is damaged" in done.stderr
    assert sorted(path.name for path in tmp_path.glob("out/*.csv")) == ["a.csv", "c.csv"]


def test_a_reader_that_never_returns_is_ended(tmp_path, monkeypatch):
    from forehear.io import isolation

    (tmp_path / "stuck_reader.py").write_text("def read(path):\n    while True: pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(isolation, "_PATIENCE_S", 0.1)
    isolation._stop_idle()  # those do not have the new path
    from stuck_reader import read

    with pytest.raises(InputError, match="this is not a result that can be read"):
        isolation.read_isolated(read, RESULT, kind="result")


def test_a_missing_file_is_not_called_damaged(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        forehear.load(tmp_path / "a.nc")


@pytest.mark.skipif(os.name != "posix", reason="the reader inherits a pipe")
def test_the_readers_process_ends_with_a_program_that_is_killed():
    program = f"""
import os, subprocess, functools
subprocess.Popen.__init__ = functools.partialmethod(subprocess.Popen.__init__, close_fds=False)
os.set_inheritable(os.dup(1), True)
import forehear
print(forehear.load({str(RESULT)!r}).attrs["format_version"], flush=True)
os.kill(os.getpid(), 9)
"""
    # The output ends only when every process that holds it has ended.
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (done.returncode, done.stdout) == (-9, b"1\n")
