"""What every verb shares: its help, its options, and how it reads a table."""

import dataclasses
import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from mido import Message, MidiFile, MidiTrack
from numpy.testing import assert_allclose
from typer.core import TyperCommand

import forehear
from forehear import stimuli
from forehear.cli import app
from forehear.core.kinds import TASKS
from forehear.core.listener import chosen_listener
from forehear.experiments.procedures import PROCEDURES
from forehear.features import clock
from forehear.fitting.adaptive.rules import USUAL_TRIALS
from forehear.gp import kernels
from forehear.tasks.tables import TableOptions
from forehear.workflows import pitch as pitch_workflow
from forehear.workflows.options import EegOptions, GpfaOptions

VERBS = typer.main.get_command(app).commands
COMMANDS = [
    "",
    *VERBS,
    *(f"stimuli {name}" for name in stimuli.PARADIGMS),
    *(f"experiment {name}" for name in PROCEDURES),
    *(f"{verb} {task}" for verb in ("fit", "simulate", "recover") for task in TASKS.ours),
    *(f"{verb} {task}" for verb, group in VERBS.items() for task in getattr(group, "commands", ())),
]
# For each command: the least that it needs, and the function that does its work in Python.
CALLS = {
    "eeg": ("in_raw.fif --events e.csv --predictor x -o out", "regress_eeg"),
    "expect": ("in.csv", "expect"),
    "gpfa": ("in.csv", "fit_gpfa"),
    "replicate": ("oddball -o out", "replicate"),
    "responses": ("study", "responses"),
    "serve": ("study", "serve"),
    **{
        f"{verb} {task}": ("in.csv", verb)
        for verb in ("fit", "simulate", "recover")
        for task in TASKS.ours
    },
}
# What the library takes a setting of None to mean.
FALLBACKS = {
    "n_trials": USUAL_TRIALS,
    "frame_s": clock.DEFAULT_FRAME_S,
    "listener": chosen_listener(None, {})[0].kind,
    "operator": forehear.DREX(integration="late").operator,
    "order": forehear.DREX().order,
    "scale": "semitones",
}
# Options whose stated default is not for a sound, as their help says.
INPUT_FOR = {
    "--chords": ("in.mid", ["midi_pitch"]),
    **dict.fromkeys(
        ["--noise", "--integration", "--capacity", "--first-lags"], ("in.csv", ["x", "y"])
    ),
}
ONLY_FOR_THE_TERMINAL = {"progress", "ready"}


class Called(BaseException):
    """Ends a command at its call into the library, and holds the arguments."""


@pytest.fixture
def passed(run, monkeypatch):
    """Run a command as far as a function, and return the arguments by their names in Python."""

    def passed(command, owner, name):
        signature = inspect.signature(getattr(owner, name))

        def stop(*values, **named):
            bound = signature.bind(*values, **named)
            rest = [p.name for p in signature.parameters.values() if p.kind == p.VAR_KEYWORD]
            raise Called(
                bound.arguments.pop(rest[0], {}) | bound.arguments if rest else bound.arguments
            )

        with monkeypatch.context() as patch, pytest.raises(Called) as call:  # noqa: PT012
            if owner is forehear:
                patch.setattr(inspect.getmodule(getattr(owner, name)), name, stop)
            patch.setattr(owner, name, stop)
            pytest.fail(f"{name} was not called: {run(command)}")
        return call.value.args[0]

    return passed


@pytest.fixture
def stated(run, monkeypatch):
    """Map each of a command's options to the default that its help states in brackets."""

    def stated(command):
        options = []
        with monkeypatch.context() as patch:
            patch.setattr(TyperCommand, "format_help", lambda self, *_: options.extend(self.params))
            run(f"{command} --help")
        ends = {o.opts[0]: re.search(r"\(([\w.+ -]+)\)([.:]|$)", o.help or "") for o in options}
        return {
            name: end[1]
            for name, end in ends.items()
            if end and not re.match("all$|the |f0_hz", end[1])
        }

    return stated


def defaults_of(function):
    parameters = inspect.signature(function).parameters.values()
    options = {"regress_eeg": EegOptions, "fit_gpfa": GpfaOptions}.get(function.__name__)
    declared = dataclasses.asdict(options()) if options else {}
    return declared | {p.name: p.default for p in parameters if p.default is not p.empty}


def plain(value):
    """Make values comparable. An empty list or mapping stands for nothing, as None does."""
    if isinstance(value, dict):
        return value or None
    if isinstance(value, list | tuple):
        return plain(value[0]) if len(value) == 1 else list(value) or None
    return value


def changed(arguments, defaults):
    names = arguments.keys() - ONLY_FOR_THE_TERMINAL
    return {n for n in names if n not in defaults or plain(arguments[n]) != plain(defaults[n])}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example_and_no_python(run, command):
    status, out, _ = run(f"{command} --help")
    text = re.sub(r"\x1b\[[\d;]*m", "", out)
    assert status == 0
    assert re.search(rf"Examples?:.*forehear {command}", text, re.S)
    assert not re.findall(r"<[a-z]\w*[\w\[\], |.]*>|>>>|^ *Parameters *$", text, re.M)


@pytest.mark.parametrize("command", CALLS)
def test_a_command_passes_only_pythons_defaults_for_what_was_not_given(passed, command):
    words, name = CALLS[command]
    arguments = passed(f"{command} {words}", forehear, name)
    from_words = {
        keyword
        for keyword, value in arguments.items()
        if str(plain(value)) in [*command.split(), *words.split()]
    }
    assert changed(arguments, defaults_of(getattr(forehear, name))) <= from_words


@pytest.mark.parametrize("command", [name for name in CALLS if name != "expect"])
def test_the_default_that_help_states_is_pythons(passed, stated, command):
    (words, name), (verb, *task) = CALLS[command], command.split()
    defaults, options = defaults_of(getattr(forehear, name)), stated(command)
    if task:
        kind = TASKS[task[0]]
        settings = [*kind.options_of_models(verb), *kind.declared().values()]
        settings += TableOptions.declared().values()
        defaults = {setting.name: setting.default for setting in settings if setting} | defaults
        assert options
    inputs = changed(passed(f"{command} {words}", forehear, name), defaults)
    for option, text in options.items():
        given = option if text == "on" else f"{option} {text}"
        arguments = passed(f"{command} {words} {given}", forehear, name)
        meant = {k: v for k, v in FALLBACKS.items() if arguments.get(k) and defaults[k] is None}
        assert changed(arguments, defaults | meant) <= inputs, option


def test_the_defaults_that_expect_states_give_pythons_result(run, passed, stated):
    """Many of its defaults are None in Python, and so only the results can be compared."""
    forehear.write_sound(stimuli.melody([55, 220, 330, 1500]), "in.wav")
    chords = [Message("note_on", note=n, time=t) for n, t in ((60, 0), (64, 0), (55, 480), (62, 0))]
    MidiFile(tracks=[MidiTrack([*chords, Message("note_off", note=62, time=480)])]).save("in.mid")
    pd.DataFrame({"x": np.sin(np.arange(30)), "y": np.arange(30) % 4}).to_csv("in.csv")
    options = stated("expect")
    arguments = passed(
        f"expect in.wav -o out/ --format {options.pop('--format')}", forehear, "expect_all"
    )
    assert changed(arguments, defaults_of(forehear.expect_all)) == {"inputs", "output"}
    assert {"--frame", "--hop", "--bands", "--hazard", "--memory", "--chords"} <= options.keys()
    for option, text in options.items():
        source, features = INPUT_FOR.get(option, ("in.wav", ["bands", "f0_hz"]))
        late = {"integration": "late"} if option == "--operator" else {}
        words = f"expect {source} --feature {' '.join(features)} {option} {text} -o out.nc --force"
        # A frame with no hop asks for plain frames, which are another thing than the default.
        needed = {"--operator": "--integration late", "--frame": f"--hop {options['--hop']}"}
        status, _, error = run(f"{words} {needed.get(option, '')}")
        assert status == 0, (words, error)
        in_python = forehear.expect(source, features=features, **late)
        assert_allclose(forehear.load("out.nc").surprisal, in_python.surprisal, err_msg=option)


@pytest.mark.parametrize("verb", ["eeg", "gpfa", "replicate", "responses", "serve"])
def test_options_that_are_written_by_hand_have_pythons_names(verb):
    function = getattr(forehear, CALLS[verb][1])
    keywords = {*inspect.signature(function).parameters, *defaults_of(function)}
    for option in VERBS[verb].params:
        if option.opts[0].startswith("--") and not re.match("--no-|--all$", option.opts[0]):
            name = option.opts[0][2:].replace("-", "_")
            assert keywords & {name + ending for ending in ("", "s", "_s", "_hz")}, name


def test_pitch_has_pythons_defaults_and_states_them(passed, stated):
    forehear.write_sound(stimuli.melody([220]), "tone.wav")
    options = stated("pitch")
    assert {"--fmin", "--fmax", "--duration", "--seed"} <= options.keys()
    for given in ("", f"--fmin {options['--fmin']} --fmax {options['--fmax']}"):
        arguments = passed(f"pitch tone.wav {given}", pitch_workflow, "track")
        assert changed(arguments, defaults_of(forehear.track_pitch)) <= {"sound", "thinned_to"}
    for given in ("", f"--duration {options['--duration']} --seed {options['--seed']}"):
        arguments = passed(f"pitch tone.wav --at 0.1 {given}", forehear.PitchListener, "listen")
        assert arguments.pop("self") == forehear.PitchListener()
        assert changed(arguments, defaults_of(forehear.PitchListener.listen)) == {"sound", "at_s"}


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
