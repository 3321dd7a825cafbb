"""Did the melody change? (Skerritt-Davis 2020, sections 3.2.3 and 4.2.3)"""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd

from forehear import stimuli
from forehear.stimuli.paradigm import ToneSequence
from forehear.stimuli.settings import About

from ..questions import Choice, Question, Speeded
from .procedure import BlockTrials, Feedback, Namer, Procedure, Training


@dataclass(frozen=True, kw_only=True)
class Change(Procedure):
    """Did the melody change? Answered after it, or as soon as it does."""

    name = "change"
    paradigms = (
        *(stimuli.Fractal, stimuli.FractalLength, stimuli.Markov),
        *(stimuli.SP, stimuli.TP, stimuli.NSP, stimuli.NTP, stimuli.RandReg),
    )
    needed_columns = ("change", "change_step")
    needed_settings = ("ioi_s",)
    replays_mistakes = is_memorable = True
    model = "change"

    speeded: Annotated[bool, About("Press as soon as it changes, in place of yes or no.")] = False
    block_trials: BlockTrials = 30
    feedback: Feedback = True
    training_trials: Training = 15

    def wording(self, paradigm: Any, question: Question) -> tuple[str, dict[str, str]]:
        return "change-speeded" if self.speeded else "change", {}

    def model_options(self, pool: pd.DataFrame) -> dict[str, Any]:
        features = [name for name in ("pitch_st", "azimuth_deg", "timbre_hz") if name in pool]
        return {"features": features, "speeded": self.speeded}

    def _question(self, paradigm: ToneSequence, name: Namer) -> Question:
        return Speeded() if self.speeded else Choice(choices=["yes", "no"])

    def _columns(
        self, paradigm: ToneSequence, design: pd.DataFrame, rng: np.random.Generator
    ) -> dict[str, Any]:
        columns = (
            {"ioi_s": paradigm.ioi_s}
            if self.speeded
            else {"right_choice": np.where(design.change, "yes", "no")}
        )
        return {"change_s": design.change_step.astype(float) * paradigm.ioi_s, **columns}
