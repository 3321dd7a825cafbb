"""Several listeners for each input of ``expect``, and which options are whose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forehear.core.errors import InputError, concerning, listing
from forehear.core.kinds import is_listener_file
from forehear.core.listener import Listener, refused_by
from forehear.features.extracting import Source
from forehear.features.reading import Reading
from forehear.io.digests import digest
from forehear.io.files import PathLike
from forehear.io.results import opened_listener
from forehear.reports.several import Listeners, numbered

from .batch import Job, Outcome
from .listening import VERB_OPTIONS, Listening


@dataclass(frozen=True)
class Listenings(Job):
    """Each listener hears an input as it would alone."""

    verb = "expect"

    jobs: Mapping[str, Listening]

    @property
    def kind(self) -> str:
        return "listeners"

    def cache_key(self) -> str:
        return digest([(name, job.cache_key()) for name, job in self.jobs.items()])

    def other_inputs(self) -> Sequence[PathLike]:
        return [path for job in self.jobs.values() for path in job.other_inputs()]

    def is_ready(self) -> bool:
        return all(job.is_ready() for job in self.jobs.values())

    def cores_for(self, outcomes: Sequence[Outcome], jobs: int | None) -> tuple[int | None, bool]:
        return next(iter(self.jobs.values())).cores_for(outcomes, jobs)

    def hear(self, source: Source, outputs: Sequence[Path]) -> Listeners:
        results = Listeners()
        for name, job in self.jobs.items():
            with concerning(f"listener {name}"):
                results[name] = job.hear(source, outputs)
        return results


def job_for(listener: Any = None, **options: Any) -> Job:
    """Sort out the options of `expect` for one listener, or for a list of them."""
    if not isinstance(listener, list | tuple):
        return Listening.of(listener, **options)
    if not listener:
        raise InputError("the list of listeners is empty")
    if options.pop("model", None) is not None:
        raise InputError("among several listeners, name a saved one's file, as in drex mine.json")
    chosen = [*map(opened_listener, listener)]
    kinds = [kind for kind, _ in chosen]
    for name in options:
        if len(owners := {kind.kind for kind in kinds if name in kind.setting_names()}) > 1:
            raise InputError(
                f"{name} is a setting of each of {listing(sorted(owners))}; "
                f"say whose it is, as in {min(owners)}:{name}=VALUE"
            )
    names, jobs = numbered([*map(_name, listener, kinds)]), {}
    for name, each, (kind, saved) in zip(names, listener, chosen, strict=True):
        # An option that suits none of them is left for the first to refuse.
        others = {o for o in options if not _takes(kind, o) and any(_takes(k, o) for k in kinds)}
        is_named = isinstance(each, str) and not is_listener_file(each)
        written = saved.get("model", {}) if is_named else {}
        taken = {o: value for o, value in options.items() if o not in {*others, *written}}
        with concerning(f"listener {name}"):
            jobs[name] = Listening.of(each, **taken)
    return Listenings(jobs)


def _name(listener: Any, kind: type[Listener]) -> str:
    if is_listener_file(listener):
        return Path(listener).stem
    return listener if isinstance(listener, str) else kind.kind


def _takes(kind: type[Listener], option: str) -> bool:
    return option in {*kind.setting_names(), *Reading.declared(), *VERB_OPTIONS} - refused_by(kind)
