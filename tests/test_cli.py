import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import DREX

X = np.random.default_rng(0).normal(10, 1, (30, 2))


@pytest.fixture(autouse=True)
def table(tmp_path):
    pd.DataFrame({"time_s": range(30), "a": X[:, 0], "b": X[:, 1]}).to_csv(
        tmp_path / "x.csv", index=False
    )


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.parametrize(
    ("name", "steps"), [("audio/solo-trumpet.ogg", 533), ("midi/music/bach_846.mid", 948)]
)
def test_real_input_to_a_table_and_a_figure(run, data, name, steps):
    status, out, _ = run("expect -o out.csv -o out.png", data / name)
    written = pd.read_csv("out.csv")
    assert (status, out, len(written)) == (0, "", steps)
    assert np.isfinite(written).all(axis=None)
    assert Path("out.png").stat().st_size > 20_000


@pytest.mark.parametrize(
    ("options", "listener"),
    [
        ("--order 1 3 --noise 0 0.5", DREX(order=[1, 3], noise=[0, 0.5])),
        ("--order=1 --order 3 --hazard 0", DREX(order=[1, 3], hazard=0)),
        ("--family lognormal --family mixture", DREX(["lognormal", "mixture"])),
        ("--memory 5 --max-hypotheses 3", DREX(memory=5, max_hypotheses=3)),
        ("--model model.json --memory unlimited", DREX(order=4, memory=None)),
    ],
)
def test_options_set_the_listener(run, options, listener):
    Path("model.json").write_text(json.dumps({"order": 4, "memory": 3}))
    _, out, _ = run(f"expect {options} x.csv --feature a --feature b -o -")
    assert_allclose(
        pd.read_csv(io.StringIO(out)).joint_surprisal, listener.listen(X).joint_surprisal
    )


def test_every_file_after_prior_from_is_exposure(run):
    np.savetxt("one.txt", [1, 2])
    np.savetxt("two.txt", [3, 6])
    run("expect x.csv --feature a --prior-from one.txt two.txt -o out.json")
    assert json.loads(Path("out.json").read_text())["model"]["prior"][0]["mean"] == [3, 3]


def test_with_no_output_a_summary_is_printed(run):
    status, out, err = run("expect x.csv --feature a")
    assert (status, err) == (0, "")
    assert out == forehear.summary(forehear.expect("x.csv", features="a")) + "\n"


def test_a_batch_reports_a_bad_file_and_exits_with_an_error(run):
    Path("bad.csv").write_text("b\n1\n")
    status, _, err = run("expect x.csv bad.csv --feature a -o out --format nc")
    assert status == 1
    assert "error: bad.csv: there is no column a" in err
    assert "1 done, 0 skipped as up to date, 1 failed" in err
    assert forehear.load("out/x.nc").sizes["time"] == 30


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nothing.wav", "nothing.wav: No such file or directory"),
        ("x.csv --feature c", "x.csv: there is no column c; the columns are time_s, a, b"),
        ("x.csv -o out.doc", "out.doc: an output's extension must be one of .csv, .tsv"),
        ("x.csv --feature a -o x.csv", "x.csv is an input"),
        ("x.csv --feature a -o x.csv/out.csv", "x.csv/out.csv: "),
        ("x.csv --memory lots", "memory must be a whole number of at least 2; got 'lots'"),
        ("x.csv --model x.csv", "x.csv: this is not valid JSON"),
        ("x.csv y.csv -o out.csv", "give one folder: -o DIR"),
    ],
)
def test_a_mistake_gives_one_line(run, arguments, message):
    status, out, err = run(f"expect {arguments}")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_help_imports_no_numerical_library():
    out = python(
        "import sys, contextlib, forehear.cli\n"
        "with contextlib.suppress(SystemExit): forehear.cli.main(['expect', '--help'])\n"
        "print({'numpy', 'numba', 'pandas', 'scipy', 'xarray', 'matplotlib'} & set(sys.modules))"
    )
    assert "Examples" in out
    assert out.endswith("set()\n")


def test_it_runs_where_compiled_code_cannot_be_cached():
    # This locator serves only zipped packages, which leaves Numba as a read-only install does.
    out = python(
        "import forehear, forehear.drex.recursion as r\n"
        "print(r.recur.stats.cache_path, float(forehear.DREX().listen([1, 2, 4]).surprisal[2, 0]))",
        NUMBA_CACHE_LOCATOR_CLASSES="ZipCacheLocator",
    )
    cache, bits = out.split()
    assert (cache, float(bits)) == ("None", pytest.approx(DREX().listen([1, 2, 4]).surprisal[2, 0]))


def test_one_feature_option_takes_several_names(run):
    assert run("expect --feature a b x.csv -o -") == run(
        "expect x.csv --feature a --feature b -o -"
    )


@pytest.mark.parametrize("name", ["melody.abc", "notes.xml", "words.TextGrid", "cells.nwb"])
def test_a_format_that_is_not_read_is_not_called_damaged(run, name):
    Path(name).write_text("any content")
    assert ") is not read; " in run(f"expect {name}")[2]


def test_an_encoding_can_be_named(run):
    Path("mac.csv").write_text("who,pitch\nMüller,60\nMüller,62\n", encoding="mac-roman")
    assert "Müller" in run("expect mac.csv --feature pitch --encoding mac-roman -o -")[1]
