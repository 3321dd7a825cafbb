"""The ways of answering a trial: what the page is told, what it may reply, and what that means.

The page gets a question's fields and its `cue`. Nothing else of a trial leaves the server, until
`feedback` on an answer that has been stored.
"""

from abc import abstractmethod
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from forehear.stimuli.paradigm import Trial

Row: TypeAlias = dict[str, Any]
Seconds = Annotated[float, Field(ge=0, le=1e8)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Answer(Record):
    """What the page sends. ``times_s`` has each press, from the sound's onset."""

    times_s: Annotated[list[Seconds], Field(max_length=2000)]
    chosen: list[str] = []
    position: int | None = None
    device: Literal["key", "mouse", "pen", "touch"] | None = None
    hearings: Annotated[int, Field(ge=1, le=10**6)] = 1
    pause_s: Seconds | None = None
    latency_s: Seconds | None = None


class _Question(Record):
    def cue(self, trial: Trial) -> Row:
        return {}

    def accepts(self, answer: Answer) -> bool:
        return not answer.chosen and answer.position is None

    @abstractmethod
    def is_right(self, trial: Trial, answer: Answer) -> bool | None:
        """Mark an answer, or give None if the trial has no right one."""

    def feedback(self, trial: Trial, answer: Answer) -> Row:
        """Give what the participant is told besides right or wrong."""
        return {"change_s": trial["change_s"]} if "change_s" in trial else {}

    @abstractmethod
    def rows(self, trial: Trial, answer: Answer) -> list[Row]:
        """Give the trial's rows in the table of responses."""


class Choice(_Question):
    """Buttons after the sound. With two, the first is response 1; with more, a right answer is."""

    kind: Literal["choice"] = "choice"
    choices: list[str]
    picks: int = 1

    def accepts(self, answer: Answer) -> bool:
        known = set(answer.chosen) & set(self.choices)
        counts = {len(known), len(answer.chosen), len(answer.times_s)}
        return counts == {self.picks} and answer.position is None

    def is_right(self, trial: Trial, answer: Answer) -> bool | None:
        right = trial.get("right_choice")
        return set(right.split()) == set(answer.chosen) if right else None

    def feedback(self, trial: Trial, answer: Answer) -> Row:
        return super().feedback(trial, answer) | {"choices": trial["right_choice"].split()}

    def rows(self, trial: Trial, answer: Answer) -> list[Row]:
        right = self.is_right(trial, answer)
        response = answer.chosen[0] == self.choices[0] if len(self.choices) == 2 else right
        outcome = {"response": int(bool(response)), "choice": " ".join(answer.chosen)}
        marked = {} if right is None else {"correct": int(right)}
        return [
            outcome | marked | self._notes(trial, answer) | {"rt_s": answer.times_s[-1]} | trial
        ]

    def _notes(self, trial: Trial, answer: Answer) -> Row:
        """List any notes that were chosen, from low to high, under `goldstein`'s names."""
        if "notes_hz" not in trial:
            return {}
        chosen_hz = sorted(trial["notes_hz"][self.choices.index(name)] for name in answer.chosen)
        return {f"answer{n}_hz": hz for n, hz in enumerate(chosen_hz, 1)}


class Speeded(_Question):
    """A press as soon as the sound changes.

    One that comes before the change is a false alarm (Skerritt-Davis 2020, section 3.2.3). Its
    row has ``change`` 0, since none had been heard, so that every d' counts it as one.
    """

    kind: Literal["speeded"] = "speeded"

    def is_right(self, trial: Trial, answer: Answer) -> bool:
        return bool(self.rows(trial, answer)[0]["correct"])

    def rows(self, trial: Trial, answer: Answer) -> list[Row]:
        rt_s = min(answer.times_s, default=None)
        pressed = rt_s is not None
        early = bool(pressed and trial["change"] and rt_s < trial["change_s"])
        change = int(trial["change"] and not early)
        outcome = {"response": int(pressed), "correct": int(pressed == change), "early": int(early)}
        return [outcome | {"rt_s": rt_s} | trial | {"change": change}]


class Matches(_Question):
    """A press for each sound that matches the one N before. It counts until the next sound."""

    kind: Literal["matches"] = "matches"
    ioi_s: float

    def cue(self, trial: Trial) -> Row:
        return {"n": trial["n"]}

    def is_right(self, trial: Trial, answer: Answer) -> bool:
        """Pass a sequence that has at most one mistake, unless by never pressing."""
        told = self.feedback(trial, answer)
        mistakes = told["matches"] - told["found"] + told["false"]
        return bool(mistakes <= 1 and (told["found"] or not told["matches"]))

    def feedback(self, trial: Trial, answer: Answer) -> Row:
        pressed = [row["is_target"] for row in self.rows(trial, answer) if row["response"]]
        hits = sum(pressed)
        return {"matches": sum(trial["is_target"]), "found": hits, "false": len(pressed) - hits}

    def rows(self, trial: Trial, answer: Answer) -> list[Row]:
        """Give a row for each sound, whose ``rt_s`` counts from that sound's onset."""
        firsts_s = dict(divmod(time_s, self.ioi_s) for time_s in sorted(answer.times_s)[::-1])
        return [
            {
                "step": step,
                "response": int(step in firsts_s),
                "correct": int((step in firsts_s) == is_target),
                "rt_s": round(firsts_s[step], 4) if step in firsts_s else None,
                **{k: v[step] if isinstance(v, list) else v for k, v in trial.items()},
            }
            for step, is_target in enumerate(trial["is_target"])
        ]


class Slider(_Question):
    """A slider with one of ``sounds`` at each position, evenly spaced from end to end."""

    kind: Literal["slider"] = "slider"
    sounds: list[str]
    feature: Literal["pitch_st", "azimuth_deg"]
    ends: tuple[float, float]

    def cue(self, trial: Trial) -> Row:
        return {"n": trial["probe_step"] + 1, "of": trial["load"], "start": trial["slider_start"]}

    def accepts(self, answer: Answer) -> bool:
        is_on_it = answer.position in range(len(self.sounds))
        return is_on_it and len(answer.times_s) == 1 and not answer.chosen

    def is_right(self, trial: Trial, answer: Answer) -> bool:
        """Pass an answer that is within a sixth of the range from the target."""
        return bool(abs(self.rows(trial, answer)[0]["error"]) <= np.ptp(self.ends) / 6)

    def rows(self, trial: Trial, answer: Answer) -> list[Row]:
        target = trial[self.feature][trial["probe_step"]]
        value = float(np.linspace(*self.ends, len(self.sounds))[answer.position])
        outcome = {"response": round(value, 6), "target": target, "error": round(value - target, 6)}
        return [outcome | {"rt_s": answer.times_s[0]} | trial]


class _Custom(_Question):
    """A question about a researcher's trials, of which any may have a ``right_answer``."""

    def is_right(self, trial: Trial, answer: Answer) -> bool | None:
        return None if trial.get("right_answer") is None else self._matches(trial, answer)

    def feedback(self, trial: Trial, answer: Answer) -> Row:
        return {}

    def rows(self, trial: Trial, answer: Answer) -> list[Row]:
        right = self.is_right(trial, answer)
        marked = {"correct": right if right is None else int(right)}
        timed = {"rt_s": min(answer.times_s, default=None)}
        return [self._outcome(answer) | (marked if "right_answer" in trial else {}) | timed | trial]

    @abstractmethod
    def _matches(self, trial: Trial, answer: Answer) -> bool:
        """Mark the answer to a trial that has a right one."""

    @abstractmethod
    def _outcome(self, answer: Answer) -> Row:
        """Give the ``response``, and any other columns that describe the answer."""


class Buttons(_Custom):
    """Named buttons, or the levels of a rating. Each of ``choices`` has one of ``responses``."""

    kind: Literal["buttons", "rating"]
    choices: list[str]
    responses: list[int | str]

    def accepts(self, answer: Answer) -> bool:
        is_one = len(answer.chosen) == len(answer.times_s) == 1 and answer.position is None
        return is_one and answer.chosen[0] in self.choices

    def feedback(self, trial: Trial, answer: Answer) -> Row:
        return {"choices": [trial["right_answer"]]}

    def _matches(self, trial: Trial, answer: Answer) -> bool:
        return answer.chosen == [trial["right_answer"]]

    def _outcome(self, answer: Answer) -> Row:
        (choice,) = answer.chosen
        return {"response": self.responses[self.choices.index(choice)], "choice": choice}


class Scale(_Custom):
    """A silent slider, whose ``positions`` are evenly spaced from end to end."""

    kind: Literal["scale"] = "scale"
    ends: tuple[float, float]
    positions: int
    tolerance: float

    def accepts(self, answer: Answer) -> bool:
        is_on_it = answer.position in range(self.positions)
        return is_on_it and len(answer.times_s) == 1 and not answer.chosen

    def _matches(self, trial: Trial, answer: Answer) -> bool:
        error = self._outcome(answer)["response"] - trial["right_answer"]
        return bool(abs(error) <= self.tolerance * (1 + 1e-9))

    def _outcome(self, answer: Answer) -> Row:
        value = float(np.linspace(*self.ends, self.positions)[answer.position])
        return {"response": round(value, 12) + 0.0}


class Press(_Custom):
    """A press during the sound or up to ``window_s`` after. One before ``change_s`` is wrong."""

    kind: Literal["press"] = "press"
    window_s: float

    def _matches(self, trial: Trial, answer: Answer) -> bool:
        if not trial["right_answer"]:
            return not answer.times_s
        return bool(answer.times_s and min(answer.times_s) >= (trial.get("change_s") or 0))

    def _outcome(self, answer: Answer) -> Row:
        return {"response": int(bool(answer.times_s)), "window_s": self.window_s}


Question: TypeAlias = Annotated[
    Choice | Speeded | Matches | Slider | Buttons | Scale | Press, Field(discriminator="kind")
]
