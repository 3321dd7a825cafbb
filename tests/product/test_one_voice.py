"""What every verb shares: its help, its options, and how it reads a table."""

import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import forehear
from forehear import stimuli
from forehear.cli import app
from forehear.gp import kernels

VERBS = typer.main.get_command(app).commands
COMMANDS = [
    *("", "stimuli fractal", "experiment change"),
    *VERBS,
    *(f"{verb} {task}" for verb, group in VERBS.items() for task in getattr(group, "commands", ())),
]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example(run, command):
    status, out, _ = run(f"{command} --help")
    assert status == 0
    assert re.search(rf"Examples?:.*forehear {command}", re.sub(r"\x1b\[\d*m", "", out), re.S)


@pytest.mark.parametrize(
    ("command", "function"),
    [
        (VERBS["eeg"], "regress_eeg"),
        (VERBS["gpfa"], "fit_gpfa"),
        (VERBS["replicate"], "replicate"),
        (VERBS["responses"], "responses"),
        (VERBS["serve"], "serve"),
    ],
)
def test_options_have_the_same_names_and_defaults_in_python(command, function):
    keywords = inspect.signature(getattr(forehear, function)).parameters
    for option in command.params:
        if option.opts[0].startswith("--") and not re.match("--no-|--all$", option.opts[0]):
            name = option.opts[0][2:].replace("-", "_")
            (keyword,) = (
                keywords[name + e] for e in ("", "s", "_s", "_hz") if name + e in keywords
            )
            assert option.default in (None, keyword.default), name


def spikes():
    model = forehear.GPFA([[1], [-1], [0.5]], [3, 3, 3], [kernels.ExponentiatedQuadratic(0.2)])
    return model.simulate([1, 1], rng=0)[0].to_frame()


def events():
    table = pd.DataFrame({"time_s": 2 + np.arange(60) / 4, "x": np.sin(np.arange(60) ** 2)})
    forehear.eeg.simulate(table, {"x": (0.1, 9)}, rng=0).pick(["Cz"]).save("in_raw.fif")
    return table


def trials():
    design = stimuli.Contraction(repeats=120).design(rng=0)[["f1_hz", "f2_hz"]]
    return forehear.simulate("contraction", design.assign(listener="Zoë Müller"), seed=0)


@pytest.mark.parametrize(
    ("make", "command", "result"),
    [
        (trials, "expect {} --feature f1_hz -o {}/out.csv", "out.csv"),
        (trials, "simulate contraction {} --seed 1 -o {}/out.csv", "out.csv"),
        (trials, "fit contraction {} --models linear --accuracy 0 101 -o {}", "listeners.csv"),
        (events, "eeg in_raw.fif --events {} --predictor x -o {}", "rerp.csv"),
        (spikes, "gpfa {} --latents 1 -o {}", "latents.csv"),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_result(run, make, command, result):
    table = make().round(4)
    table.to_csv("clean.csv", index=False)
    shouted = table.rename(columns=lambda name: f" {name.upper()} ")
    text = shouted.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    Path("continental.csv").write_bytes(f"Étude 1\r\n\r\n{text}\r\n;;\r\n".encode("cp1252"))
    table.to_csv("unicode.txt", index=False, sep="\t", encoding="utf-16")
    shouted.to_excel("book.xlsx", index=False, startrow=2)
    found = []
    for name in ("clean.csv", "continental.csv", "unicode.txt", "book.xlsx"):
        status, _, error = run(command.format(name, Path(name).stem))
        assert status == 0, error
        found.append(pd.read_csv(Path(Path(name).stem, result)).to_numpy().tolist())
    assert found[1:] == found[:1] * 3
