"""Judgements of pitch (Adam 2018, sections 3.6.2, 4.2 and 5.3; Houtsma and Beerends, section II).

Training is on clear cases, so that it tests whether the task is understood and teaches no bias.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from forehear import stimuli
from forehear.core.errors import InputError
from forehear.core.sound import Sound
from forehear.stimuli import Paradigm
from forehear.stimuli.paradigm import Trial
from forehear.stimuli.synthesis import partials, ramped

from ..questions import Choice, Question
from .procedure import (
    BlockTrials,
    Feedback,
    MostTraining,
    Namer,
    Pause,
    Procedure,
    Streak,
    Training,
)

_EXAMPLES_HZ = 660, 780, 1150, 1520
_EXAMPLE_S = 0.5
_CLEAR_INTERVALS_ST = 1, 2, 10, 11
_SOLFA = "Do", "Re", "Mi", "Fa", "So"
_MOST_NOTES = 9  # a digit's key for each


@dataclass(frozen=True, kw_only=True)
class Contraction(Procedure):
    """Which of two tones is higher?"""

    name = "contraction"
    paradigms = (stimuli.Contraction,)
    needed_columns = ("first_higher",)
    model = "psychometric"  # since the listener of this task depends on the trials before

    block_trials: BlockTrials = 100
    pause_s: Pause = 0.65
    feedback: Feedback = True
    training_trials: Training = 30
    most_training: MostTraining = 60

    def levels(self, trial: Trial) -> Trial:
        if not {"f1_hz", "f2_hz"} <= {*trial}:
            return {}
        low_hz, high_hz = sorted([trial["f1_hz"], trial["f2_hz"]])
        return {"difference_percent": round(100 * (high_hz / low_hz - 1), 4)}

    def model_options(self, pool: pd.DataFrame) -> dict[str, Any]:
        return {"x": "difference_percent", "guess": 0.5, "sigmoid": "log-normal"}

    def _question(self, paradigm: stimuli.Contraction, name: Namer) -> Question:
        return Choice(choices=["first", "second"])

    def _columns(
        self, paradigm: stimuli.Contraction, design: pd.DataFrame, rng: np.random.Generator
    ) -> dict[str, Any]:
        return {"right_choice": np.where(design.first_higher, "first", "second")}

    def _easier(self, paradigm: stimuli.Contraction) -> Paradigm:
        least, most = max(paradigm.least_percent, 10), max(paradigm.most_percent, 20)
        return replace(paradigm, least_percent=least, most_percent=most)

    def _examples(self, paradigm: stimuli.Contraction, name: Namer) -> list[str]:
        return [name(partial(_tone, paradigm, hz)) for hz in _EXAMPLES_HZ]


@dataclass(frozen=True, kw_only=True)
class _ClearShepard(stimuli.Shepard):
    """Pairs that most people hear as taking the shorter way."""


@dataclass(frozen=True, kw_only=True)
class Shepard(Procedure):
    """Did the last two Shepard tones step up or down?"""

    name = model = "shepard"
    paradigms = tuple(kind for name, kind in stimuli.PARADIGMS.items() if "shepard" in name)
    is_ambiguous = True

    def _question(self, paradigm: Paradigm, name: Namer) -> Question:
        return Choice(choices=["up", "down"])

    def _columns(
        self, paradigm: Paradigm, design: pd.DataFrame, rng: np.random.Generator
    ) -> dict[str, Any]:
        if isinstance(paradigm, _ClearShepard):
            return {"right_choice": np.where(design.interval_st < 6, "up", "down")}
        return {}

    def _easier(self, paradigm: stimuli.Shepard) -> Paradigm:
        shared = "envelope_hz envelope_sd_oct silence_s tone_s ramp_s level_db rate_hz"
        sound = {name: getattr(paradigm, name) for name in shared.split()}
        return _ClearShepard(intervals_st=_CLEAR_INTERVALS_ST, context_tones=[0], **sound)

    def _order(self, paradigm: Paradigm) -> dict[str, Any]:
        if not isinstance(paradigm, stimuli.ShepardHysteresis):
            return {}
        run = len(paradigm.intervals_st)  # which no break may cut
        return {"together": run, "block_trials": max(self.block_trials // run, 1) * run}


@dataclass(frozen=True, kw_only=True)
class _ClearOctave(stimuli.Octave):
    """Targets that are all of one octave."""


@dataclass(frozen=True, kw_only=True)
class Octave(Procedure):
    """Do three sounds rise and then fall, or fall and then rise?"""

    name = model = "octave"
    paradigms = (stimuli.Octave,)
    is_ambiguous = True

    block_trials: BlockTrials = 90

    def _question(self, paradigm: stimuli.Octave, name: Namer) -> Question:
        if not getattr(paradigm, "flankers", True):
            raise InputError("the question is about a contour, so it needs the flankers")
        return Choice(choices=["high", "low"])

    def _columns(
        self, paradigm: stimuli.Octave, design: pd.DataFrame, rng: np.random.Generator
    ) -> dict[str, Any]:
        if isinstance(paradigm, _ClearOctave):
            return {"right_choice": np.where(design.kappa, "high", "low")}
        return {}

    def _easier(self, paradigm: stimuli.Octave) -> Paradigm:
        return replace(_ClearOctave(**vars(paradigm)), kappas=(0, 1))


@dataclass(frozen=True, kw_only=True)
class TwoNotes(Procedure):
    """Which two notes sounded together?"""

    name = model = "two-notes"
    paradigms = (stimuli.TwoNotes,)
    needed_columns = ("f01_hz", "f02_hz")
    needed_settings = ("notes_hz",)

    block_trials: BlockTrials = 90
    pass_streak: Streak = 3

    def wording(self, paradigm: Any, question: Question) -> tuple[str, dict[str, str]]:
        notes = _notes(paradigm)
        is_usual = tuple(notes) == tuple(stimuli.TwoNotes.notes_hz)
        labels = _SOLFA if is_usual else [f"Note {n + 1}" for n in range(len(notes))]
        tables = (
            f'[choices.note{n}]\nlabel = "{label}"\nkey = "{n}"'
            for n, label in enumerate(labels, 1)
        )
        examples = ", ".join(f'"{label}"' for label in labels)
        return self.name, {"choices": "\n\n".join(tables), "examples": examples}

    def _question(self, paradigm: stimuli.TwoNotes, name: Namer) -> Question:
        if not 3 <= len(notes := _notes(paradigm)) <= _MOST_NOTES:
            raise InputError(f"notes_hz needs from 3 to {_MOST_NOTES} notes to choose among")
        return Choice(choices=list(notes.values()), picks=2)

    def _columns(
        self, paradigm: stimuli.TwoNotes, design: pd.DataFrame, rng: np.random.Generator
    ) -> dict[str, Any]:
        low, high = (design[column].map(_notes(paradigm)) for column in ("f01_hz", "f02_hz"))
        return {
            "right_choice": low + " " + high,
            "notes_hz": [list(_notes(paradigm))] * len(design),
        }

    def _easier(self, paradigm: stimuli.TwoNotes) -> Paradigm:
        return replace(paradigm, harmonics=(2, 3))

    def _examples(self, paradigm: stimuli.TwoNotes, name: Namer) -> list[str]:
        return [name(partial(_tone, paradigm, hz * np.arange(1, 5))) for hz in _notes(paradigm)]


def _notes(paradigm: stimuli.TwoNotes) -> dict[float, str]:
    rising = sorted(set(paradigm.notes_hz))
    return {round(hz, 6): f"note{n}" for n, hz in enumerate(rising, 1)}


def _tone(paradigm: Paradigm, hz: Any) -> Sound:
    wave = partials(hz, duration_s=_EXAMPLE_S, rate_hz=paradigm.rate_hz)
    level = 10 ** (paradigm.level_db / 20)
    return Sound(level * ramped(wave, 0.01, paradigm.rate_hz), paradigm.rate_hz)
