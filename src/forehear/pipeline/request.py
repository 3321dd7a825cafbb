"""What a user asks of ``expect``, and the listener that follows from it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, check_number, concerning, listing
from forehear.drex import DREX
from forehear.drex.decision import RULES
from forehear.drex.families import HOW_TO_GIVE_A_PRIOR
from forehear.drex.inputs import rows_by_group
from forehear.drex.listener import PRIOR_KINDS
from forehear.drex.result import EXTRAS
from forehear.features import Reading, Source, Steps, extract, usual_family
from forehear.features.scales import SCALES, as_heard
from forehear.io.files import PathLike
from forehear.io.results import read_listener
from forehear.io.tables import key

from .ledger import content_digest, digest
from .sources import as_list, find_sources, name_of

_LISTENER_OPTIONS = [field.name for field in fields(DREX)]
_READING_OPTIONS = [field.name for field in fields(Reading) if field.name != "hazard_column"]


@dataclass(frozen=True)
class Request:
    """``model`` holds only the settings that were given. ``files`` are read besides the input."""

    reading: Reading
    model: Mapping[str, Any]
    files: Sequence[PathLike]
    scale: str = "semitones"
    prior_from: Sequence[Source] = ()
    prior_kind: str = "plain"
    extras: Collection[str] = ()
    threshold: float | None = None
    changepoint_rule: str = "lasting"

    @classmethod
    def of(cls, model: DREX | Mapping[str, Any] | PathLike | None = None, **options: Any) -> Self:
        """Sort out the options of `forehear.expect`, and refuse any that no input could mend."""
        own = [field.name for field in fields(cls)][3:]
        for name in options:
            check_choice("each option", name, [*_READING_OPTIONS, *_LISTENER_OPTIONS, *own])
        # None means "not given", except to a listener, where it may mean "unlimited".
        options = {k: v for k, v in options.items() if v is not None or k in _LISTENER_OPTIONS}
        saved = _saved(model)
        reading = {name: options.pop(name) for name in _READING_OPTIONS if name in options}
        if isinstance(options.get("hazard"), str):
            reading["hazard_column"] = options.pop("hazard")
        given = {name: options.pop(name) for name in _LISTENER_OPTIONS if name in options}
        options["prior_from"] = list(find_sources(as_list(options.get("prior_from", ()))))
        options["extras"] = as_list(options.get("extras", ()))
        settings = {**saved["model"], **given}
        if options["prior_from"]:
            settings.pop("prior", None)
        elif saved["model"].get("prior") and "prior" not in given:
            with concerning("the model's prior does not suit the options (see --prior-from)"):
                DREX.from_dict(
                    {**saved["model"], **{k: given[k] for k in {"family", "order"} & {*given}}}
                )
        files = [file for file in (model, *options["prior_from"]) if isinstance(file, str | Path)]
        request = cls(Reading(**reading), settings, files, **options)
        if "features" in saved:
            request = request._as_saved(saved, scale_given="scale" in options)
        request._check()
        return request

    def read(self, source: Source) -> Steps:
        """The steps of ``source``, checked against the listener's range."""
        steps = extract(source, self.reading)
        x, features = self.heard(steps), list(steps.values)
        if np.isnan(x).all():
            raise InputError(f"every value of {listing(features)} is missing")
        self.listener(features).check_values(x, features=features)
        return steps

    def heard(self, steps: Steps) -> Floats:
        return as_heard(steps.matrix, list(steps.values), self.scale)

    def listener(self, features: Sequence[str]) -> DREX:
        """With a prior only if the model states one."""
        return DREX.from_dict({"family": [*map(usual_family, features)], **self.model})

    def with_prior(self, inputs: Sequence[Steps]) -> tuple[DREX, list[str]]:
        """The listener for ``inputs``, which share their features, and notices about its prior."""
        features, notices = list(inputs[0].values), []
        listener = self.listener(features)
        if listener.prior:
            return listener, []
        if self.prior_from:
            by = self.reading.by if self.prior_kind == "lagged" else ()
            reading = replace(self.reading, features=features, by=by, hazard_column=None)
            inputs = []
            for source in self.prior_from:
                with concerning(f"prior from {name_of(source)}"):
                    inputs.append(replace(self, reading=reading).read(source))
                notices += [f"prior from {name_of(source)}: {n}" for n in inputs[-1].notices]
        heard = [(self.heard(steps), steps.groups) for steps in inputs]
        sequences = [
            x[rows] for x, groups in heard for rows in rows_by_group(groups, len(x)).values()
        ]
        least_sd = [inputs[0].least_sd.get(name, 0.0) for name in features]
        flat = [
            (name, least)
            for name, least, values in zip(features, least_sd, np.vstack(sequences).T, strict=True)
            if least and np.ma.masked_invalid(values).std() < least
        ]
        if len(flat) == len(features):
            raise InputError(
                f"{listing(features)}: it is as good as constant, so it has no variance to give a "
                f"prior; choose another feature, {HOW_TO_GIVE_A_PRIOR}"
            )
        notices += [f"{name} barely varies, so its prior has an SD of {sd:g}" for name, sd in flat]
        options: dict[str, Any] = {"kind": self.prior_kind, "least_sd": least_sd}
        return listener.with_prior_from(sequences, features=features, **options), notices

    def record(self) -> dict[str, Any]:
        """How the input was read and where the prior came from, ready for JSON."""
        stated = sorted(self.reading.stated() - {"features"})
        return {
            "scale": self.scale,
            "reading": {name: getattr(self.reading, name) for name in stated},
            "prior_from": [Path(name_of(source)).name for source in self.prior_from],
            "prior_kind": self.prior_kind,
        }

    def fingerprint(self) -> str:
        """Changes with any setting, or the content of any file, that could change a result."""
        model = self.listener(self.reading.features or ["x"]).to_dict()
        asked = self.reading.features, sorted(self.extras), self.threshold, self.changepoint_rule
        return digest(self.record(), model, sorted(self.model), asked, self._prior_contents)

    @cached_property
    def _prior_contents(self) -> list[str | None]:
        return [content_digest(source) for source in self.prior_from]

    def _as_saved(self, saved: Mapping[str, Any], *, scale_given: bool) -> Self:
        """Hear the features that a saved listener heard, on its scale, which its prior assumes."""
        features, scale = list(saved["features"]), saved.get("scale", self.scale)
        asked = self.reading.features or features
        if self.model.get("prior") and [*map(key, asked)] != [*map(key, features)]:
            raise InputError(
                f"the model's prior is for {listing(features)}, not {listing(asked)}; "
                "take another with --prior-from"
            )
        if self.model.get("prior") and scale_given and scale != self.scale:
            raise InputError(f"the model's prior is on the scale {scale}; leave --scale out")
        reading = replace(self.reading, features=asked)
        if not (reading.frame_s or reading.notes):
            reading = replace(reading, frame_s=saved.get("frame_s"), notes=saved.get("notes"))
        return replace(self, reading=reading, scale=self.scale if scale_given else scale)

    def _check(self) -> None:
        check_choice("scale", self.scale, SCALES)
        check_choice("prior_kind", self.prior_kind, PRIOR_KINDS)
        check_choice("changepoint_rule", self.changepoint_rule, RULES)
        for extra in self.extras:
            check_choice("each extra", extra, EXTRAS)
        if self.threshold is not None:
            check_number("threshold", self.threshold, 0, 1)
        self.listener(self.reading.features or ["x"])


def _saved(model: DREX | Mapping[str, Any] | PathLike | None) -> Mapping[str, Any]:
    if isinstance(model, DREX):
        return {"model": model.to_dict()}
    if model is None or isinstance(model, Mapping):
        return model if model and "model" in model else {"model": model or {}}
    saved = read_listener(model)
    with concerning(model):
        DREX.from_dict(saved["model"])
        features = saved.get("features", [])
        if not isinstance(features, list) or not all(isinstance(name, str) for name in features):
            raise InputError(f"features must be a list of names; got {features!r}")
    return saved
