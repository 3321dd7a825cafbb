"""What a user asks of ``expect``, and the listener that follows from it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, check_number, concerning, listing
from forehear.core.parallel import parallel_map
from forehear.drex import DREX
from forehear.drex.decision import RULES
from forehear.drex.listener import PRIOR_KINDS
from forehear.drex.result import EXTRAS
from forehear.features import Reading, Source, Steps, extract, usual_family
from forehear.features.scales import SCALES, as_heard
from forehear.features.steps import FRAMING_OPTIONS
from forehear.io.digests import digest
from forehear.io.files import PathLike
from forehear.io.results import read_listener
from forehear.io.tables import key

from .priors import default_settings, louder, prepared, sequences_in, usual_sound
from .sources import as_list, content_digest, find_sources, name_of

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
    # The reference level that a saved fixed prior was made for.
    _reference_db: float | None = None
    # The listener that has heard ``prior_from``, and notices about it, for each set of features.
    _exposed: dict[tuple[str, ...], tuple[DREX, list[str]]] = field(
        default_factory=dict, init=False
    )

    @classmethod
    def of(cls, model: DREX | Mapping[str, Any] | PathLike | None = None, **options: Any) -> Self:
        """Sort out the options of `forehear.expect`, and refuse any that no input could mend."""
        own = [each.name for each in fields(cls) if each.name[0] != "_"][3:]
        for name in options:
            check_choice("each option", name, [*_READING_OPTIONS, *_LISTENER_OPTIONS, *own])
        # None means "not given", except to a listener, where it may mean "unlimited".
        options = {k: v for k, v in options.items() if v is not None or k in _LISTENER_OPTIONS}
        saved = _saved(model)
        reading = {name: options.pop(name) for name in _READING_OPTIONS if name in options}
        if isinstance(options.get("hazard"), str):
            reading["hazard_column"] = options.pop("hazard")
        given = {name: options.pop(name) for name in _LISTENER_OPTIONS if name in options}
        options["prior_from"] = [
            source for source, _ in find_sources(as_list(options.get("prior_from", ())))
        ]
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
        if "reference_db" in saved and "prior" not in given:
            reference_db = check_number("reference_db", saved["reference_db"], -1000, 1000)
            request = replace(request, _reference_db=reference_db)
        request._check()
        return request

    def read(self, source: Source) -> Steps:
        """The steps of ``source``, checked against the listener's range."""
        steps = extract(source, self.reading)
        x, features = self.heard(steps), list(steps.values)
        if np.isnan(x).all():
            raise InputError(f"every value of {listing(features)} is missing")
        DREX.from_dict(self._settings(steps)).check_values(x, features=features)
        return steps

    def heard(self, steps: Steps) -> Floats:
        return as_heard(steps.matrix, list(steps.values), self.scale)

    def listener(self, steps: Steps) -> tuple[DREX, str]:
        """The listener for ``steps``, and where its prior is from. Notices join the steps' own."""
        features, settings = tuple(steps.values), self._settings(steps)
        if self.prior_from and not settings.get("prior"):
            if features not in self._exposed:
                self._exposed[features] = self._after_exposure(steps)
            (listener, notices), origin = self._exposed[features], "prior_from"
        else:
            if steps.framing and settings.get("prior") and self._reference_db is not None:
                by_db = steps.framing.reference_db - self._reference_db
                settings["prior"] = louder(settings["prior"], features, by_db)
            is_fixed = steps.framing is not None and self.prior_kind == "plain"
            material = (usual_sound if is_fixed else sequences_in)(steps, self.scale)
            listener, notices = prepared(
                settings, material, features, scale=self.scale, kind=self.prior_kind
            )
            origin = "model" if settings.get("prior") else "fixed" if is_fixed else "input"
        steps.notices += notices
        return listener, origin

    @property
    def is_exposed(self) -> bool:
        """Whether ``prior_from`` has been heard."""
        return bool(self._exposed)

    def _settings(self, steps: Steps) -> dict[str, Any]:
        is_plain = self.prior_kind == "plain" and not self.model.get("prior")
        decides = self.threshold is not None
        return default_settings(steps, plain_prior=is_plain, decides=decides) | dict(self.model)

    def _after_exposure(self, steps: Steps) -> tuple[DREX, list[str]]:
        """The material is read as the input was, but whole: it has no times or chosen rows."""
        by = self.reading.by if self.prior_kind == "lagged" else ()
        features = self.reading.features or (() if self._has_bands else tuple(steps.values))
        columns = {k: v for k, v in self.reading.columns.items() if k in (*features, *by)}
        reading = replace(
            self.reading, features=features, by=by, hazard_column=None, columns=columns, where=()
        )

        def read(source: Source) -> tuple[list[Floats], list[str]]:
            with concerning(label := f"prior from {name_of(source)}"):
                exposure = replace(self, reading=reading).read(source)
            return sequences_in(exposure, self.scale), [f"{label}: {n}" for n in exposure.notices]

        heard = list(parallel_map(read, self.prior_from, jobs=None))
        material = [x for sequences, _ in heard for x in sequences]
        listener, notices = prepared(
            self._settings(steps), material, [*steps.values], scale=self.scale, kind=self.prior_kind
        )
        return listener, [notice for _, each in heard for notice in each] + notices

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
        model = self._stated_listener().to_dict()
        asked = self.reading.features, sorted(self.extras), self.threshold, self.changepoint_rule
        return digest(
            self.record(),
            model,
            sorted(self.model),
            asked,
            self._prior_contents,
            self._reference_db,
        )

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
        kept = {name: saved[name] for name in FRAMING_OPTIONS if name in saved}
        overridden = reading.stated()
        if overridden & {"frame_s", "notes"}:
            overridden |= {"frame_s", "hop_s", "notes"}
        reading = replace(reading, **{name: kept[name] for name in kept.keys() - overridden})
        return replace(self, reading=reading, scale=self.scale if scale_given else scale)

    def _check(self) -> None:
        check_choice("scale", self.scale, SCALES)
        check_choice("prior_kind", self.prior_kind, PRIOR_KINDS)
        check_choice("changepoint_rule", self.changepoint_rule, RULES)
        for extra in self.extras:
            check_choice("each extra", extra, EXTRAS)
        if self.threshold is not None:
            check_number("threshold", self.threshold, 0, 1)
        self._stated_listener()

    def _stated_listener(self) -> DREX:
        """The listener that the options describe, as far as it is known without an input."""
        family = "gaussian" if self._has_bands else [*map(usual_family, self.reading.features)]
        late = {"integration": "late"} if self._has_bands else {}
        return DREX.from_dict({"family": family or "gaussian", **late, **self.model})

    @property
    def _has_bands(self) -> bool:
        return bool(self.reading.bands) or "bands" in map(key, self.reading.features)


def _saved(model: DREX | Mapping[str, Any] | PathLike | None) -> Mapping[str, Any]:
    if isinstance(model, DREX):
        return {"model": model.to_dict() | {"integration": model.integration}}
    if model is None or isinstance(model, Mapping):
        return model if model and "model" in model else {"model": model or {}}
    saved = read_listener(model)
    with concerning(model):
        DREX.from_dict(saved["model"])
        features = saved.get("features", [])
        if not isinstance(features, list) or not all(isinstance(name, str) for name in features):
            raise InputError(f"features must be a list of names; got {features!r}")
    if features:  # a whole listener, which states its integration unless that is the product
        saved["model"].setdefault("integration", "product")
    return saved
