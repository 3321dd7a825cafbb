"""Working memory for pitch or location (Skerritt-Davis 2020, appendix II)."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from forehear import stimuli
from forehear.core.errors import InputError
from forehear.core.units import hz_to_semitones, semitones_to_hz
from forehear.stimuli import Paradigm

from ..questions import Matches, Question, Slider
from .procedure import BlockTrials, MostTraining, Namer, Pause, Procedure, Streak, Training

_TRAINING_SOUNDS = 8  # after the first N
_POSITIONS = 121  # over an octave, a tenth of a semitone apart
_ENDS = {"pitch": ("Low", "High"), "location": ("Left", "Right")}


@dataclass(frozen=True, kw_only=True)
class NBack(Procedure):
    """Press when a sound matches the one N before. A trial is a whole sequence."""

    name = "n-back"
    is_memorable = True
    paradigms = (stimuli.NBack,)
    needed_columns = ("n", "is_target")
    needed_settings = ("ioi_s",)

    block_trials: BlockTrials = 6
    pause_s: Pause = 1.5
    training_trials: Training = 2
    pass_streak: Streak = 2
    most_training: MostTraining = 10

    def wording(self, paradigm: Any, question: Question) -> tuple[str, dict[str, str]]:
        return self.name, {"feature": getattr(paradigm, "feature", "quality")}

    def _question(self, paradigm: stimuli.NBack, name: Namer) -> Question:
        return Matches(ioi_s=paradigm.ioi_s)

    def _easier(self, paradigm: stimuli.NBack) -> Paradigm:
        return replace(paradigm, tones=min(paradigm.tones, max(paradigm.backs) + _TRAINING_SOUNDS))

    def _order(self, paradigm: Paradigm) -> dict[str, Any]:
        return {"turns": len(paradigm.backs)} if isinstance(paradigm, stimuli.NBack) else {}


@dataclass(frozen=True, kw_only=True)
class Precision(Procedure):
    """Reproduce one of up to three sounds with a slider."""

    name = model = "precision"
    is_memorable = True
    paradigms = (stimuli.Precision,)

    block_trials: BlockTrials = 30
    training_trials: Training = 5
    pass_streak: Streak = 3
    most_training: MostTraining = 20

    def check(self, paradigm: Paradigm) -> None:
        if not isinstance(paradigm, stimuli.Precision):
            raise InputError(
                "the paradigm of precision must be precision or a subclass of it, since it also "
                "renders the slider's sounds; the task custom takes any paradigm"
            )

    def wording(self, paradigm: Any, question: Question) -> tuple[str, dict[str, str]]:
        left, right = _ENDS[paradigm.feature]
        return self.name, {"feature": paradigm.feature, "left": left, "right": right}

    def _question(self, paradigm: stimuli.Precision, name: Namer) -> Question:
        if paradigm.feature == "pitch":
            lowest_st = float(hz_to_semitones(paradigm.lowest_hz))
            feature, ends = "pitch_st", (lowest_st, lowest_st + paradigm.range_st)
            trials = [{"f0_hz": [hz]} for hz in semitones_to_hz(np.linspace(*ends, _POSITIONS))]
        else:
            feature, ends = "azimuth_deg", (paradigm.widest_deg, -paradigm.widest_deg)
            trials = [{feature: [at], "sound_seed": 0} for at in np.linspace(*ends, _POSITIONS)]  # type: ignore[dict-item]
        if ends[0] == ends[1]:
            raise InputError("the slider needs a range; use range_st and widest_deg above 0")
        alone = replace(paradigm, ioi_s=paradigm.tone_s)
        sounds = [name(partial(alone.render, trial)) for trial in trials]
        return Slider(sounds=sounds, feature=feature, ends=np.round(ends, 6).tolist())  # type: ignore[arg-type]

    def _columns(
        self, paradigm: stimuli.Precision, design: pd.DataFrame, rng: np.random.Generator
    ) -> dict[str, Any]:
        return {"slider_start": rng.integers(_POSITIONS, size=len(design))}

    def _easier(self, paradigm: stimuli.Precision) -> Paradigm:
        return replace(paradigm, loads=[load for load in paradigm.loads if load <= 2] or [1])
