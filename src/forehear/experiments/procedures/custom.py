"""A researcher's trials, from a table of sound files or from any paradigm."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import ceil
from typing import Annotated, Any

import numpy as np

from forehear import stimuli
from forehear.core.errors import InputError, check_choice, check_integer, listing
from forehear.core.settings import About
from forehear.core.sound import Sound
from forehear.io.tables import plain_text
from forehear.io.tables.selection import code
from forehear.stimuli import Paradigm
from forehear.stimuli.paradigm import Trial
from forehear.tasks.tables import TableOptions, TrialTable, open_tables

from .. import columns, headphones
from ..description import PassRule, Phase
from ..questions import Buttons, Press, Question, Scale
from ..recordings import Recordings, SoundFiles
from .procedure import Namer, Procedure

logger = logging.getLogger("forehear")

_YES, _NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")
_MOST_CHOICES, _MOST_LEVELS, _POSITIONS = 30, 11, 101
_USUAL_ENDS = {"rating": (1, 7), "slider": (0, 100)}
# The settings that only some ways of answering have.
_ONLY_FOR = {
    "choices": ("choice",),
    "yes": ("choice",),
    "ends": ("rating", "slider"),
    "labels": ("rating", "slider"),
    "tolerance": ("slider",),
    "window_s": ("press",),
}
# For each way of answering: the first instructions, and the first prompt.
_ASKING = {
    "choice": ("After each sound, choose your answer.", "What did you hear?"),
    "rating": ("After each sound, choose a point on the scale.", "How do you rate the sound?"),
    "slider": (
        "After each sound, move the slider, by hand or with the arrow keys. Press **Confirm**.",
        "How do you rate the sound?",
    ),
    "press": (
        "**As soon as you hear the target**, press the button or its key. If there is none, wait.",
        "Press as soon as you hear the target.",
    ),
}


@dataclass(frozen=True, kw_only=True)
class Custom(Procedure):
    """Your sounds, answered with buttons, a rating, a slider or a speeded press."""

    name = "custom"
    model = "psychometric"
    paradigms = (SoundFiles, *stimuli.PARADIGMS.values())

    training_trials: Annotated[
        int, About("Trials of the test to practise on, if no row is marked for training.", 0, 1000)
    ] = 0
    pass_streak: Annotated[
        int, About("Right answers in a row that end training; 0 to hear each trial once.", 0, 1000)
    ] = 0
    answer: Annotated[
        str, About("How a trial is answered.", choices=("choice", "rating", "slider", "press"))
    ] = "choice"
    choices: Annotated[
        Sequence[str], About("The buttons (the two right answers, or else yes no).", unit="name")
    ] = ()
    yes: Annotated[str | None, About("The button that is response 1 (the first of two).")] = None
    ends: Annotated[
        tuple[float, float] | None,
        About("The ends of a rating (1 7) or of a slider (0 100).", unit="low high"),
    ] = None
    labels: Annotated[
        tuple[str, str] | None, About("The words at those ends.", unit="low high")
    ] = None
    tolerance: Annotated[
        float | None, About("How near a slider must be to be right (a sixth of its range).", 0)
    ] = None
    window_s: Annotated[
        float, About("How long after the sound a press still counts.", 0, 60, unit="s")
    ] = 1.5
    prompt: Annotated[str | None, About("The question above the answers.", unit="text")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for setting, ways in _ONLY_FOR.items():
            if self.answer not in ways and getattr(self, setting) != getattr(Custom, setting):
                raise InputError(
                    f"{setting} is for --answer {' or '.join(ways)}; the answer is {self.answer}"
                )
        if self.ends and not self.ends[0] < self.ends[1]:
            raise InputError("ends must be a lower number and then a higher one")

    def check(self, paradigm: Paradigm) -> None:
        """Take any paradigm."""

    def phases(self, paradigm: Paradigm | Recordings, seed: int, name: Namer) -> list[Phase]:
        table, renderers = _rows_of(paradigm, seed)
        rng, name = np.random.default_rng([seed, 1]), cache(name)
        with table.named():
            question, is_training = self._question(table, name), columns.is_training(table)
            trials = self._each_row(table, question, is_from_files=isinstance(paradigm, Recordings))
            trials = [t | {"stimulus": name(r)} for t, r in zip(trials, renderers, strict=True)]
            blocks, is_fixed = columns.arranged(table, ~is_training, in_blocks=True)
            repeats = paradigm.repeats if isinstance(paradigm, Recordings) else 1
            rows = [row for block in blocks for row in block * repeats]
            if self.feedback and not any(_is_marked(trials[row]) for row in rows):
                raise InputError("feedback needs right answers; give a column right_answer")
            has_blocks = bool(columns.column_for(table, "block"))
            test = Phase(
                name="test",
                question=question,
                trials=_numbered(trials, rows),
                block_trials=self.block_trials,
                block_sizes=[len(block) * repeats for block in blocks] if has_blocks else [],
                shuffled=not is_fixed and getattr(paradigm, "shuffled", True),
                pause_s=self.pause_s,
                feedback=self.feedback,
            )
            if is_training.any():
                if self.training_trials:
                    raise InputError("the table marks its training trials; leave training_trials 0")
                (rows,), is_fixed = columns.arranged(table, is_training, in_blocks=False)
            else:
                rows = np.resize(rng.permutation(rows), self.training_trials).tolist()
                is_fixed = False
            training = self._training(question, [trials[row] for row in rows], is_fixed)
        check = [self._headphone_check(paradigm, rng, name)] if self.headphone_trials else []
        return [*check, *training, test]

    def volume_sample(self, paradigm: Paradigm | Recordings, seed: int) -> Sound:
        if isinstance(paradigm, Recordings):
            return paradigm.sample
        return super().volume_sample(paradigm, seed)

    def wording(self, paradigm: Any, question: Question) -> tuple[str, dict[str, str]]:
        instructions, prompt = _ASKING[self.answer]
        buttons = {"press": ("Now", "Space")}
        ends = self.labels or (("Least", "Most") if self.answer in _USUAL_ENDS else None)
        if isinstance(question, Scale):
            buttons = {"confirm": ("Confirm", "Enter")}
        elif isinstance(question, Buttons):
            pairs = zip(question.choices, _keys_for(question), strict=True)
            buttons = {name: (_label(name), key) for name, key in pairs}
        tables = (
            f"[choices.{_toml(name)}]\nlabel = {_toml(label)}\nkey = {_toml(key)}"
            for name, (label, key) in buttons.items()
        )
        return self.name, {
            "answer": self.answer,
            "instructions": instructions,
            "prompt": _toml(self.prompt or prompt),
            "ends": f"ends = {_toml(ends)}\n" if ends else "",
            "choices": "\n\n".join(tables),
        }

    def _question(self, table: TrialTable, name: Namer) -> Question:
        if self.answer == "press":
            return Press(window_s=self.window_s)
        if self.answer == "choice":
            return self._buttons(table)
        low, high = self.ends or _USUAL_ENDS[self.answer]
        if self.answer == "slider":
            tolerance = (high - low) / 6 if self.tolerance is None else self.tolerance
            return Scale(ends=(low, high), positions=_POSITIONS, tolerance=tolerance)
        low, high = (check_integer("each end of a rating", end, -1000, 1000) for end in (low, high))
        if len(levels := range(low, high + 1)) > _MOST_LEVELS:
            raise InputError(f"a rating has at most {_MOST_LEVELS} levels; use --answer slider")
        return Buttons(kind="rating", choices=[*map(str, levels)], responses=[*levels])

    def _buttons(self, table: TrialTable) -> Buttons:
        choices = [*map(plain_text, self.choices)] or _choices_in(table)
        codes = [*map(code, choices)]
        if not 2 <= len({*codes}) == len(codes) <= _MOST_CHOICES:
            raise InputError(
                f"--choices needs from 2 to {_MOST_CHOICES} buttons that differ; "
                f"got {listing(choices)}"
            )
        for choice in choices:
            if not code(choice) or choice in headphones.CHOICES:
                taken_for = "the headphone check's" if code(choice) else "a missing response"
                raise InputError(
                    f"the button {choice!r} would be taken for {taken_for}; give it another name, "
                    "and change its label in texts.toml"
                )
        if self.yes is not None:
            yes = choices[codes.index(code(self.yes))] if code(self.yes) in codes else self.yes
            check_choice("yes", yes, choices)
        elif len(choices) == 2:
            is_numbered = {*codes} == {"1", "2"}
            yes = choices[(codes[0] in _NO or codes[1] in _YES) and not is_numbered]
        else:
            are_whole = all(choice == code(choice) and choice.isdecimal() for choice in choices)
            responses: list[Any] = [*map(int, choices)] if are_whole else choices
            return Buttons(kind="buttons", choices=choices, responses=responses)
        if self.yes is None and code(yes) not in _YES:
            logger.warning("response 1 is %r; --yes names another button", yes)
        return Buttons(kind="buttons", choices=choices, responses=[int(c == yes) for c in choices])

    def _each_row(
        self, table: TrialTable, question: Question, *, is_from_files: bool
    ) -> list[Trial]:
        """Give each row's cells, with our columns for its file, its right answer and its block."""
        right, block = (columns.column_for(table, name) for name in ("right_answer", "block"))
        ours: dict[str, list[Any]] = {}
        if is_from_files:
            ours["source_file"] = table.text("stimulus").tolist()
        if right:
            ours["right_answer"] = _right_answers(table, right, question)
        if block:
            ours["block"] = columns.values_of(table, table.column(block))
        if isinstance(question, Press) and table.has("change_s"):
            times_s = table.numbers("change_s").tolist()
            ours["change_s"] = [None if np.isnan(time_s) else time_s for time_s in times_s]
        first = table.text("stimulus").name if is_from_files else "trial"
        rows = columns.carried(table, replaced=[str(first), right, block])
        return [row | {name: ours[name][n] for name in ours} for n, row in enumerate(rows)]

    def _training(self, question: Question, trials: list[Trial], is_fixed: bool) -> list[Phase]:
        """Build any training. Its trials come once, or round after round until it is passed."""
        rounds, rule = 1, None
        if self.pass_streak:
            if not trials or not all(map(_is_marked, trials)):
                raise InputError("pass_streak needs training trials that all have a right_answer")
            rule = PassRule(least=len(trials), streak=self.pass_streak)
            if self.most_training < rule.fewest:
                raise InputError(f"no one could pass training; use most_training >= {rule.fewest}")
            rounds = ceil(self.most_training / len(trials))
        if not trials:
            return []
        rows = ([*range(len(trials))] * rounds)[: self.most_training if rule else None]
        phase = Phase(
            name="training",
            question=question,
            trials=_numbered(trials, rows),
            block_trials=len(trials),
            block_sizes=[len(rows[n : n + len(trials)]) for n in range(0, len(rows), len(trials))],
            shuffled=not is_fixed,
            pause_s=2 * self.pause_s,
            feedback=any(map(_is_marked, trials)),
            rule=rule,
        )
        return [phase]


def _rows_of(
    paradigm: Paradigm | Recordings, seed: int
) -> tuple[TrialTable, list[Callable[[], Sound]]]:
    """Give the table of trials, and a way to render each of its rows."""
    if isinstance(paradigm, Recordings):
        return paradigm.table, paradigm.renderers()
    paradigm.check_audible(design := paradigm.design(rng=seed))
    (table,) = open_tables(design, TableOptions(), [])
    return table, [partial(paradigm.render, trial) for _, trial in design.iterrows()]


def _choices_in(table: TrialTable) -> list[str]:
    """Take two buttons from the right answers. They are sorted, so their order tells nothing."""
    right = columns.column_for(table, "right_answer")
    cells = [cell for cell in table.text(right).unique() if cell] if right else []
    spellings = {code(cell): cell for cell in reversed(cells) if code(cell)}
    if {*spellings} <= {"yes", "no"} or {*spellings} == {"1", "0"}:
        return ["yes", "no"]
    if len(spellings) != 2:  # a third may be a slip of the pen
        seen = listing(sorted(spellings.values()))
        raise InputError(f"name the buttons with --choices; the right answers are {seen}")
    return [spellings[each] for each in sorted(spellings)]


def _right_answers(table: TrialTable, column: str, question: Question) -> list[Any]:
    """Read each row's right answer as the question knows it, or None if the cell is empty."""
    is_blank = table.is_blank(column)
    if isinstance(question, Scale):
        answers = table.within(column, *question.ends, missing=question.ends[0]).tolist()
        return [None if blank else each for each, blank in zip(answers, is_blank, strict=True)]
    meanings: dict[str, Any] = dict.fromkeys(_YES, 1) | dict.fromkeys(_NO, 0)
    allowed = "yes (a press) or no (none)"
    if isinstance(question, Buttons):
        named = {code(choice): choice for choice in question.choices}
        is_yes_or_no = {*named} == {"yes", "no"}
        meanings = {k: named["yes" if v else "no"] for k, v in meanings.items() if is_yes_or_no}
        meanings, allowed = meanings | named, f"one of {listing(question.choices)}"
    answers = [meanings.get(code(cell)) for cell in table.text(column)]
    if (is_unknown := np.equal(answers, None) & ~is_blank).any():  # type: ignore[call-overload]
        raise table.raw.refusal(table.column(column), int(is_unknown.argmax()), f"is not {allowed}")
    return answers


def _is_marked(trial: Trial) -> bool:
    return trial.get("right_answer") is not None


def _numbered(trials: list[Trial], rows: list[int]) -> list[Trial]:
    return [{"trial": number} | trials[row] for number, row in enumerate(rows, 1)]


def _keys_for(question: Buttons) -> list[str]:
    """Give y and n, or the names themselves if they are digits or letters, or else 1 to 9."""
    names = [name.lower() for name in question.choices]
    if {*names} == {"yes", "no"}:
        return [name[0] for name in names]
    keys = [name * (len(name) == 1 and name.isascii() and name.isalnum()) for name in names]
    if all(keys) or all(name.isdecimal() for name in names):
        return keys
    are_numbers = any(name.lstrip("-").isdecimal() for name in names)  # which other digits confuse
    return [str(n) * (len(names) <= 9 and not are_numbers) for n in range(1, len(names) + 1)]


def _label(name: str) -> str:
    return name.title() if name in ("yes", "no") else name


def _toml(value: Any) -> str:
    """Spell a text, or a list of them, for a TOML file."""
    return json.dumps(value, ensure_ascii=False)
