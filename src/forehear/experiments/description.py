"""An experiment's folder, and the description in it, which settles all that a participant does."""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Callable, Sequence
from importlib.resources import files
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, ValidationError, model_serializer

from forehear.core.errors import InputError, concerning
from forehear.core.results import product_version, refuse_later_format
from forehear.stimuli.paradigm import Trial

from .questions import Question, Record, Slider

FORMAT_VERSION = 2

DESCRIPTION = "experiment.json"
DESIGN = "design.csv"
TEXTS = "texts.toml"
DATABASE = "responses.sqlite"
RULE = "rule.npz"  # by which any chosen trials are chosen
PUBLIC = "public"  # the only part that is served
PAGE = files(__package__) / "page"  # in the package


class PassRule(Record):
    """The rule for passing a phase: ``least`` trials or more, the last ``streak`` right."""

    least: int
    streak: int

    @property
    def fewest(self) -> int:
        return max(self.least, self.streak)

    def is_met(self, marks: Sequence[bool | None]) -> bool:
        return len(marks) >= self.fewest and all(marks[len(marks) - self.streak :])


class Chosen(Record):
    """How trials are chosen: ``by`` the rule whose file has this ``digest``.

    It is told each trial's column ``follow``. It ends after ``n_trials``, or at any goal it has.
    """

    by: Literal["adaptive", "staircase"]
    follow: Literal["response", "correct"]
    n_trials: PositiveInt
    has_goal: bool
    digest: str = ""


class Phase(Record):
    """A part of the experiment, which ends when its ``rule`` is met or its trials run out.

    A trial's ``stimulus``, like each of ``examples``, is a path within the public folder. With
    ``block_sizes``, each trial stays in its block. Otherwise all are shuffled together, and a block
    is any ``block_trials`` of them. If they are ``chosen``, the ``trials`` are only the pool.
    """

    _SINCE_FORMAT_2: ClassVar = ("block_sizes", "shuffled", "chosen")

    name: Literal["headphones", "training", "test"]
    question: Question
    trials: list[Trial]
    examples: list[str] = Field(default_factory=list)
    block_trials: PositiveInt
    pause_s: float
    feedback: bool = False
    replay: bool = False
    rule: PassRule | None = None
    together: PositiveInt = 1
    turns: PositiveInt = 1
    block_sizes: list[PositiveInt] = Field(default_factory=list)
    shuffled: bool = True
    chosen: Chosen | None = None

    @model_serializer(mode="wrap")
    def _without_unused_fields(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        """Write a phase that format 1 could describe as it did, since its identity is a digest."""
        fields = type(self).model_fields
        unused = [
            name
            for name in self._SINCE_FORMAT_2
            if getattr(self, name) == fields[name].get_default(call_default_factory=True)
        ]
        return {name: value for name, value in dump(self).items() if name not in unused}

    def order(self, rng: np.random.Generator, run: int) -> list[int]:
        """Shuffle the trials' numbers for one run.

        Each ``together`` in a row stay so. The design's ``turns`` kinds still alternate, and the
        kind that starts moves on by one from run to run.
        """
        numbers = np.arange(1, len(self.trials) + 1)
        if not self.shuffled:
            return list(numbers.tolist())
        if self.block_sizes:
            blocks = (numbers[start:end] for start, end in pairwise(self._edges))
            return [int(number) for block in blocks for number in rng.permutation(block)]
        groups = numbers.reshape(-1, self.turns, self.together)
        kinds = [rng.permutation(groups[:, (run - 1 + k) % self.turns]) for k in range(self.turns)]
        return list(np.stack(kinds, axis=1).ravel().tolist())

    def block_at(self, done: int) -> tuple[int, range]:
        """Find the block that is due after so many trials: its number and its places, from 0."""
        edges = self._edges
        block = bisect_right(edges, done) - 1
        return block, range(edges[block], edges[block + 1])

    @property
    def length(self) -> int:
        """The most trials that one run has."""
        return self.chosen.n_trials if self.chosen else len(self.trials)

    @property
    def blocks(self) -> int:
        return len(self._edges) - 1

    @property
    def _edges(self) -> list[int]:
        """The number of trials before each block, and then the number in all."""
        if self.block_sizes:
            return [0, *accumulate(self.block_sizes)]
        return [*range(0, self.length, self.block_trials), self.length]

    @property
    def sounds(self) -> list[str]:
        on_slider = self.question.sounds if isinstance(self.question, Slider) else []
        return [*(trial["stimulus"] for trial in self.trials), *self.examples, *on_slider]


class Description(Record):
    """An experiment as experiment.json holds it, with the settings and seed that made it."""

    format_version: int = FORMAT_VERSION
    forehear_version: str = Field(default_factory=product_version)
    task: str
    paradigm: str
    seed: int
    gain_db: float
    settings: dict[str, Any]
    procedure: dict[str, Any]
    screening: bool
    volume: str
    phases: list[Phase]
    first_texts: str

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (path := folder / DESCRIPTION).is_file():
            raise InputError(f"{folder} has no {DESCRIPTION}; make one with `forehear experiment`")
        with concerning(path):
            return cls.parse(path.read_bytes())

    @classmethod
    def parse(cls, text: str | bytes) -> Self:
        try:
            fields = json.loads(text)
            refuse_later_format(int(fields["format_version"]), FORMAT_VERSION)
            return cls.model_validate(fields)
        except InputError:
            raise
        except (KeyError, TypeError, ValidationError, ValueError):
            raise InputError("this is not an experiment's description, or it is damaged") from None

    def phase(self, name: str) -> Phase:
        return next(phase for phase in self.phases if phase.name == name)

    def with_rule(self, digest: str) -> Self:
        """Tie the chosen trials to their rule's file."""
        fields = self.model_dump()
        fields["phases"][-1]["chosen"]["digest"] = digest
        return self.model_validate(fields)

    def runs_like(self, other: "Description") -> bool:
        """Tell whether participants hear and do the same. Sounds are named by their samples."""
        return (self.phases, self.screening) == (other.phases, other.screening)

    @property
    def sounds(self) -> set[str]:
        return {self.volume}.union(*(phase.sounds for phase in self.phases))

    @property
    def identity(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]
