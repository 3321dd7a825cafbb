"""What all tasks share: a headphone check, training to a pass rule, and a test in blocks."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd

from forehear.core.errors import InputError
from forehear.core.settings import Settings
from forehear.core.sound import Sound
from forehear.stimuli import Paradigm
from forehear.stimuli.paradigm import Trial
from forehear.stimuli.settings import About
from forehear.stimuli.synthesis import ramped

from .. import headphones
from ..description import PassRule, Phase
from ..questions import Choice, Question

# Takes a way to render a sound, and gives the name of the file that it will be.
Namer: TypeAlias = Callable[[Callable[[], Sound]], str]

BlockTrials = Annotated[int, About("Trials between breaks.", 1)]
Pause = Annotated[float, About("From an answer to the next sound; twice this in training.", 0, 60)]
Feedback = Annotated[bool, About("Whether the test says right or wrong, as training does.")]
Training = Annotated[int, About("The fewest training trials; 0 for no training.", 0, 1000)]
Streak = Annotated[int, About("Right answers in a row that end training.", 0, 1000)]
MostTraining = Annotated[int, About("Training is failed after this many trials.", 1, 1000)]

_NOISE_DB = -10  # broadband noise is much louder than a tone of the same level
_LONGEST_SAMPLE_S = 4


@dataclass(frozen=True, kw_only=True)
class Procedure(Settings, ABC):
    """How a task is run. Its fields are its settings; the first of ``paradigms`` is usual."""

    name: ClassVar[str]
    paradigms: ClassVar[tuple[type[Paradigm], ...]]
    is_ambiguous: ClassVar[bool] = False
    replays_mistakes: ClassVar[bool] = False

    block_trials: BlockTrials = 60
    pause_s: Pause = 1
    feedback: Feedback = False
    training_trials: Training = 10
    pass_streak: Streak = 5
    most_training: MostTraining = 40
    headphone_trials: Annotated[
        int, About("Right answers in a row, within twice as many trials; 0 for no check.", 0, 100)
    ] = 6
    screening: Annotated[
        bool, About("Whether those who fail the headphone check or training are stopped.")
    ] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.feedback and self.is_ambiguous:
            raise InputError(f"the test of {self.name} has no right answers, so it has no feedback")
        least = max(self.training_trials, self.pass_streak)
        if self.training_trials and self.most_training < least:
            raise InputError(f"no one could pass training; use most_training >= {least}")

    def phases(self, paradigm: Paradigm, seed: int, name: Namer) -> list[Phase]:
        """Build the phases. The test has the trials of `stimuli.write` for this seed."""
        design, rng = paradigm.design(rng=seed), np.random.default_rng([seed, 1])
        common: dict[str, Any] = {
            "question": self._question(paradigm, name),
            "block_trials": self.block_trials,
            "pause_s": self.pause_s,
        }
        test: dict[str, Any] = {
            "name": "test",
            "trials": self._trials(paradigm, design, rng, name),
            "feedback": self.feedback,
            "examples": self._examples(paradigm, name),
        }
        phases = [Phase(**common | test | self._order(paradigm))]
        if self.training_trials:
            easier = self._easier(paradigm)
            order = self._order(easier)
            count = self.most_training + -self.most_training % order.get("turns", 1)
            training: dict[str, Any] = {
                "name": "training",
                "trials": self._trials(easier, _design(easier, count, rng), rng, name),
                "pause_s": 2 * self.pause_s,
                "replay": self.replays_mistakes,
                "rule": PassRule(least=self.training_trials, streak=self.pass_streak),
            }
            phases.insert(0, Phase(**common | training | order, feedback=True))
        if self.headphone_trials:
            phases.insert(0, self._headphone_check(paradigm, rng, name))
        return phases

    def volume_sample(self, paradigm: Paradigm, seed: int) -> Sound:
        """Render the start of a sound like those of training, to set the volume by."""
        easier = self._easier(paradigm)
        sound = easier.render(easier.design(rng=np.random.default_rng([seed, 2])).iloc[0])
        start = sound.samples[: _LONGEST_SAMPLE_S * sound.rate_hz]
        return Sound(ramped(start, 0.01, sound.rate_hz), sound.rate_hz)

    def wording(self, paradigm: Paradigm) -> tuple[str, dict[str, str]]:
        """Give the name of the task's texts, and what fills their gaps."""
        return self.name, {}

    @abstractmethod
    def _question(self, paradigm: Any, name: Namer) -> Question: ...

    def _columns(
        self, paradigm: Any, design: pd.DataFrame, rng: np.random.Generator
    ) -> dict[str, Any]:
        """Give what the question needs to know of each trial, beyond the design."""
        return {}

    def _easier(self, paradigm: Any) -> Paradigm:
        """Give the paradigm whose stimuli are used in training."""
        return paradigm  # type: ignore[no-any-return]

    def _examples(self, paradigm: Any, name: Namer) -> list[str]:
        """List sounds to play at will, beside the instructions and at breaks."""
        return []

    def _order(self, paradigm: Any) -> dict[str, Any]:
        """Give the fields of a `Phase` that restrict its shuffling."""
        return {}

    def _trials(
        self, paradigm: Paradigm, design: pd.DataFrame, rng: np.random.Generator, name: Namer
    ) -> list[Trial]:
        paradigm.check_audible(design)
        return _named(paradigm, design.assign(**self._columns(paradigm, design, rng)), name)

    def _headphone_check(self, paradigm: Paradigm, rng: np.random.Generator, name: Namer) -> Phase:
        level_db, count = max(paradigm.level_db + _NOISE_DB, -100), 2 * self.headphone_trials
        noises = headphones.Huggins(level_db=level_db, rate_hz=paradigm.rate_hz)
        example = {"right_choice": headphones.CHOICES[1], "sound_seed": 0}
        return Phase(
            name="headphones",
            question=Choice(choices=headphones.CHOICES),
            trials=_named(noises, _design(noises, count, rng), name),
            examples=[name(partial(noises.render, example))],
            block_trials=count,
            pause_s=self.pause_s,
            rule=PassRule(least=self.headphone_trials, streak=self.headphone_trials),
        )


def _design(paradigm: Paradigm, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Design so many trials, from as many of the paradigm's designs as that takes."""
    designs = [paradigm.design(rng=rng)]
    while sum(map(len, designs)) < count:
        designs.append(paradigm.design(rng=rng))
    return pd.concat(designs, ignore_index=True)[:count].assign(trial=range(1, count + 1))


def _named(paradigm: Paradigm, design: pd.DataFrame, name: Namer) -> list[Trial]:
    """Convert the trials to the types that JSON has, each with the name of its sound."""
    names = [name(partial(paradigm.render, trial)) for _, trial in design.iterrows()]
    return list(json.loads(design.assign(stimulus=names).to_json(orient="records")))
