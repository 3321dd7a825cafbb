"""Where a participant is. It follows from their stored trials alone, so any run can be resumed."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from forehear.stimuli.paradigm import Trial

from .description import Description, Phase
from .questions import Answer

Status: TypeAlias = Literal["unfinished", "finished", "screened out"]

_SHARE_BEFORE_TEST = 0.1  # of the progress bar, for each phase before the test
_HALFWAY_TO_A_GOAL = 40  # trials, as the bar shows it


@dataclass(frozen=True)
class Answered:
    phase: Phase
    trial: Trial
    answer: Answer
    stored: str


@dataclass(frozen=True)
class Run:
    """One person's go at the experiment. For each phase, by name, it has an order and marks.

    An order of chosen trials goes only as far as the one that is due.
    """

    description: Description
    number: int
    participant: str
    orders: dict[str, list[int]]
    marks: dict[str, list[bool | None]]

    @property
    def steps(self) -> int:
        """The number of trials answered, in all phases."""
        return sum(map(len, self.marks.values()))

    @property
    def status(self) -> Status:
        for phase in self.description.phases:
            if not self._is_over(phase):
                return "unfinished"
            if self.description.screening and phase.rule and not self.passed(phase):
                return "screened out"
        return "finished"

    @property
    def phase(self) -> Phase:
        """The phase that an unfinished run is in."""
        return next(phase for phase in self.description.phases if not self._is_over(phase))

    def passed(self, phase: Phase) -> bool:
        return bool(phase.rule and phase.rule.is_met(self.marks[phase.name]))

    @property
    def failed(self) -> list[str]:
        """The names of the phases whose trials ran out before their pass rule was met."""
        ruled = [phase for phase in self.description.phases if phase.rule]
        return [phase.name for phase in ruled if self._is_over(phase) and not self.passed(phase)]

    def rest_of_block(self) -> list[Trial]:
        """List the trials from the one that is due to the end of its block."""
        phase = self.phase
        done = len(self.marks[phase.name])
        end = phase.block_at(done)[1].stop
        return [phase.trials[number - 1] for number in self.orders[phase.name][done:end]]

    @property
    def progress(self) -> float:
        """How far the run has come, from 0 to 1. It grows with every trial of every phase."""
        *before, test = map(self._share_done, self.description.phases)
        return round(test + _SHARE_BEFORE_TEST * sum(share - test for share in before), 6)

    def _share_done(self, phase: Phase) -> float:
        done = len(self.marks[phase.name])
        if self._is_over(phase):
            return 1
        # No one knows when a pass rule or a goal will be met, so the steps get ever smaller.
        if phase.chosen and phase.chosen.has_goal:
            return done / min(done + _HALFWAY_TO_A_GOAL, phase.length)
        return done / (done + phase.rule.fewest / 2 if phase.rule else phase.length)

    def _is_over(self, phase: Phase) -> bool:
        return self.passed(phase) or len(self.marks[phase.name]) == len(self.orders[phase.name])
