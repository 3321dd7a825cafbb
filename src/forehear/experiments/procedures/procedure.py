"""What all tasks share: a headphone check, training to a pass rule, and a test in blocks."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, listing
from forehear.core.settings import Settings
from forehear.core.sound import Sound
from forehear.stimuli import PARADIGMS, Paradigm
from forehear.stimuli.paradigm import Trial
from forehear.stimuli.settings import About
from forehear.stimuli.synthesis import ramped

from .. import headphones
from ..columns import RESERVED
from ..description import PassRule, Phase
from ..questions import Choice, Question
from ..recordings import LONGEST_SAMPLE_S, Recordings

# Takes a way to render a sound, and gives the name of the file that it will be.
Namer: TypeAlias = Callable[[Callable[[], Sound]], str]

BlockTrials = Annotated[int, About("Trials between breaks.", 1)]
Pause = Annotated[float, About("From an answer to the next sound; twice this in training.", 0, 60)]
Feedback = Annotated[bool, About("Whether the test says right or wrong, as training does.")]
Training = Annotated[int, About("The fewest training trials; 0 for no training.", 0, 1000)]
Streak = Annotated[int, About("Right answers in a row that end training.", 0, 1000)]
MostTraining = Annotated[int, About("Training is failed after this many trials.", 1, 1000)]

_NOISE_DB = -10  # broadband noise is much louder than a tone of the same level


@dataclass(frozen=True, kw_only=True)
class Procedure(Settings, ABC):
    """How a task is run. Its fields are its settings; the first of ``paradigms`` is usual.

    A user's paradigm may stand in for those if it has the ``needed_columns`` and
    ``needed_settings``. Training is then on further trials of the same kind, and not easier ones.

    ``model`` is the task of `fit` that chooses adaptive trials. With ``is_memorable``, a
    staircase presents each trial only once.
    """

    name: ClassVar[str]
    paradigms: ClassVar[tuple[type[Any], ...]]
    needed_columns: ClassVar[tuple[str, ...]] = ()
    needed_settings: ClassVar[tuple[str, ...]] = ()
    is_ambiguous: ClassVar[bool] = False
    replays_mistakes: ClassVar[bool] = False
    model: ClassVar[str | None] = None
    is_memorable: ClassVar[bool] = False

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

    def check(self, paradigm: Paradigm) -> None:
        """Refuse a paradigm of ours that is for another task, or a user's that lacks something."""
        if isinstance(paradigm, self.paradigms):
            return
        if type(paradigm) in PARADIGMS.values():
            known = listing(kind.name for kind in self.paradigms)
            raise InputError(
                f"the paradigm of {self.name} must be one of {known}; got {paradigm.name}"
            )
        design = paradigm.design(rng=0)
        if taken := sorted(RESERVED & {*design}):
            raise InputError(f"responses writes {listing(taken)}; rename that in the paradigm")
        lacking = [f"the column {name}" for name in self.needed_columns if name not in design]
        lacking += [f"the setting {s}" for s in self.needed_settings if not hasattr(paradigm, s)]
        if lacking:
            raise InputError(
                f"for the task {self.name}, {type(paradigm).__name__} needs {listing(lacking)}; "
                "the task custom takes any paradigm"
            )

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
            "shuffled": paradigm.shuffled or isinstance(paradigm, self.paradigms),
        }
        phases = [Phase(**common | test | self._order(paradigm))]
        if self.training_trials:
            easier = self._for_training(paradigm)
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
        for phase in phases:
            _check_right_choices(phase)
        if self.headphone_trials:
            phases.insert(0, self._headphone_check(paradigm, rng, name))
        return phases

    def volume_sample(self, paradigm: Paradigm, seed: int) -> Sound:
        """Render the start of a sound like those of training, to set the volume by."""
        easier = self._for_training(paradigm)
        sound = easier.render(easier.design(rng=np.random.default_rng([seed, 2])).iloc[0])
        start = sound.samples[: LONGEST_SAMPLE_S * sound.rate_hz]
        return Sound(ramped(start, 0.01, sound.rate_hz), sound.rate_hz)

    def wording(self, paradigm: Any, question: Question) -> tuple[str, dict[str, str]]:
        """Give the name of the task's texts, and what fills their gaps."""
        return self.name, {}

    def levels(self, trial: Trial) -> Trial:
        """Give any further columns of a trial, by which it may be chosen."""
        return {}

    def model_options(self, pool: pd.DataFrame) -> dict[str, Any]:
        """Give the options with which the ``model`` reads these trials, unless a user differs."""
        return {}

    @abstractmethod
    def _question(self, paradigm: Any, name: Namer) -> Question: ...

    def _columns(
        self, paradigm: Any, design: pd.DataFrame, rng: np.random.Generator
    ) -> dict[str, Any]:
        """Give what the question needs to know of each trial, beyond the design."""
        return {}

    def _for_training(self, paradigm: Paradigm) -> Paradigm:
        return self._easier(paradigm) if isinstance(paradigm, self.paradigms) else paradigm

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

    def _headphone_check(
        self, paradigm: Paradigm | Recordings, rng: np.random.Generator, name: Namer
    ) -> Phase:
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


def _check_right_choices(phase: Phase) -> None:
    """Refuse trials that no one could pass, which only a user's paradigm can have."""
    if not isinstance(question := phase.question, Choice):
        return
    for trial in phase.trials:
        right = str(trial.get("right_choice") or "").split()
        if (phase.rule and not right) or not {*right} <= {*question.choices}:
            remedy = "; or skip training with training_trials=0" * (not right)
            raise InputError(
                f"the paradigm's column right_choice must hold one of {listing(question.choices)}"
                f"{remedy}"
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
