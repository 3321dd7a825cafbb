"""What a user asks of ``expect``, and the listener that follows from it. It knows no listener."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr

from forehear.core.changepoints import RULES, with_decision
from forehear.core.columns import free_name
from forehear.core.errors import InputError, check_choice, check_number, concerning, listing
from forehear.core.kinds import is_listener_file
from forehear.core.listener import Listener, Prepared, Setup
from forehear.core.notices import collected
from forehear.core.parallel import parallel_map
from forehear.core.results import with_settings
from forehear.core.steps import Feature, Steps
from forehear.core.units import in_own_units, in_semitones
from forehear.features.controls import DESCRIPTIONS as CONTROLS
from forehear.features.extracting import Source, extract
from forehear.features.extraction import Extraction
from forehear.features.known import feature_named
from forehear.features.reading import FRAMING_OPTIONS, Reading
from forehear.io.digests import digest
from forehear.io.files import PathLike
from forehear.io.results import opened_listener
from forehear.io.tables import key
from forehear.reports.save import PICTURES

from .batch import Job, Outcome
from .interleaving import interleaved
from .sources import as_list, content_digest, find_sources, name_of

_BYTES_WORTH_PROCESSES = 2_000_000  # for less, starting them takes longer than the work
_OUTPUTS_WORTH_PROCESSES = 50
VERB_OPTIONS = ("prior_from", "extras", "threshold", "changepoint_rule")


@dataclass(frozen=True, kw_only=True)
class Listening(Job):
    """The options of `forehear.expect`, sorted out.

    ``settings`` holds only those of the listener's that were given, and ``per_step`` names the
    columns that hold others. A saved fixed prior was made for the level ``reference_db``.
    """

    verb = "expect"

    listener: type[Listener]
    settings: Mapping[str, Any]
    per_step: Mapping[str, str]
    reading: Reading
    model_file: Sequence[PathLike] = ()
    reference_db: float | None = None
    prior_from: Sequence[Source] = ()
    extras: Sequence[str] = ()
    threshold: float | None = None
    changepoint_rule: str = "lasting"
    # The listener that has heard ``prior_from``, for each set of features.
    _exposed: dict[tuple[str, ...], Prepared] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, listener: Any = None, model: Any = None, **options: Any) -> Self:
        """Sort out the options, and refuse any that no input could mend."""
        kind, saved = opened_listener(listener, model)
        of_reading, of_listener = [*Reading.declared()], kind.setting_names()
        for name in options:
            check_choice("each option", name, [*of_reading, *of_listener, *VERB_OPTIONS])
        # None means "not given", except to a listener, where it may mean "unlimited".
        given = {name: options.pop(name) for name in of_listener if name in options}
        options = {name: value for name, value in options.items() if value is not None}
        if unused := options.keys() & {*kind.unused_options}:
            raise InputError(f"{min(unused)} does not apply to the listener {kind.kind}")
        per_step = {
            name: given.pop(name)
            for name, setting in kind.declared().items()
            if setting.about.per_step and isinstance(given.get(name), str)
        }
        reading = Reading(
            **{name: options.pop(name) for name in of_reading if name in options},
            numbers=tuple(per_step.values()),
        )
        exposure = [source for source, _ in find_sources(as_list(options.pop("prior_from", ())))]
        settings = {**saved.get("model", {}), **given}
        if exposure:
            settings.pop("prior", None)
        if "reference_db" in saved and "prior" not in given:
            options["reference_db"] = check_number("reference_db", saved["reference_db"], -999, 999)
        if "features" in saved:
            reading = _as_saved(reading, saved, has_prior=bool(settings.get("prior")))
        job = cls(
            listener=kind,
            settings=settings,
            per_step=per_step,
            reading=replace(reading, scale=reading.scale or "semitones"),
            model_file=[listener] * is_listener_file(listener)
            + [model] * isinstance(model, str | Path),
            prior_from=exposure,
            extras=kind.checked_extras(options.pop("extras", ())),
            **options,
        )
        check_choice("changepoint_rule", job.changepoint_rule, RULES)
        check_number("threshold", job.threshold or 0, 0, 1)
        if given and settings.get("prior") and "prior" not in given:
            replace(job, settings=settings | {"prior": None}).stated()
            with concerning("the model's prior does not suit the options (see --prior-from)"):
                job.stated()
        job.stated()
        return job

    @property
    def kind(self) -> str:
        return "expectations"

    @property
    def scale(self) -> str:
        return str(self.reading.scale)

    def stated(self) -> Listener:
        """Build the listener that the options describe, as far as it is known without an input."""
        features = [feature_named(name, self.scale) for name in self.reading.features]
        if self.reading.bands or "bands" in map(key, self.reading.features):
            features = [Feature("bands", band_hz=1.0)]
        return self.listener.stated(self.settings, features)

    def cache_key(self) -> str:
        return digest(
            [self.listener.kind, self.listener.code_version() or secrets.token_hex()],
            [self.stated().to_dict(), sorted(self.settings), self.per_step, self.reference_db],
            [self.reading.to_dict(), sorted(self.extras), self.threshold, self.changepoint_rule],
            [(Path(name_of(source)).name, content_digest(source)) for source in self.prior_from],
        )

    def other_inputs(self) -> Sequence[PathLike]:
        return [*self.model_file, *(file for file in self.prior_from if isinstance(file, Path))]

    def is_ready(self) -> bool:
        return bool(self._exposed) or not self.prior_from

    def cores_for(self, outcomes: Sequence[Outcome], jobs: int | None) -> tuple[int | None, bool]:
        size = sum(each.source.stat().st_size for each in outcomes if each.source.exists())
        figures = sum(path.suffix in PICTURES for each in outcomes for path in each.outputs)
        is_many = len(outcomes) + 15 * figures > _OUTPUTS_WORTH_PROCESSES
        return jobs if is_many or size > _BYTES_WORTH_PROCESSES else 1, True

    def hear(self, source: Source, outputs: Sequence[Path]) -> xr.Dataset:
        extraction, steps = self._read(source, self.reading)
        listener, notices, record = self._prepared(extraction, steps)
        columns = {name: extraction.numbers[column] for name, column in self.per_step.items()}
        listener = replace(listener, **columns) if columns else listener
        with collected() as remarks:
            result = listener.listen(listener.with_derived(steps), extras=self.extras)
        if (framing := extraction.framing) and framing.clock.phases > 1:
            result = interleaved(result, framing.clock)
        result = with_decision(result, self.threshold, self.changepoint_rule)
        stated = sorted(self.reading.stated() - {"features", "scale", "numbers"})
        return with_settings(
            _in_context(result, extraction, self.scale),
            source=Path(name_of(source)).name,
            reading={name: getattr(self.reading, name) for name in stated} | {**self.per_step},
            prior_from=[Path(name_of(each)).name for each in self.prior_from],
            notices=[*extraction.notices, *notices, *remarks],
            **record,
        )

    def _read(self, source: Source, reading: Reading) -> tuple[Extraction, Steps]:
        categories, defaults = self.listener.takes_categories, self.listener.default_reading
        extraction = extract(source, reading, categories=categories, defaults=defaults)
        steps = extraction.steps(self.scale)
        if np.isnan(steps.values).all():
            raise InputError(f"every value of {listing(steps.names)} is missing")
        return extraction, steps

    def _prepared(self, extraction: Extraction, steps: Steps) -> Prepared:
        framing, names = extraction.framing, tuple(steps.names)
        setup = Setup(steps.split()[0] if framing else steps, decides=self.threshold is not None)
        if framing and self.reference_db is not None:
            setup = setup._replace(louder_db=framing.reference_db - self.reference_db)
        if not self.prior_from:
            return self.listener.prepared(self.settings, setup)
        if names not in self._exposed:
            exposure, remarks = self._exposure(extraction, steps.features)
            prepared = self.listener.prepared(self.settings, setup._replace(exposure=exposure))
            self._exposed[names] = prepared._replace(notices=[*remarks, *prepared.notices])
        return self._exposed[names]

    def _exposure(
        self, extraction: Extraction, features: Sequence[Feature]
    ) -> tuple[list[Steps], list[str]]:
        """Read ``prior_from`` as the input was read, but whole: without its choice of rows."""
        listener = self.listener.stated(self.settings, features)
        by = self.reading.by if listener.learns_order else ()
        names = self.reading.features or (() if self.reading.bands else tuple(extraction.values))
        needed = (*names, *by, *["time_s"] * (listener.needs_clock or listener.uses_clock))
        columns = {ours: theirs for ours, theirs in self.reading.columns.items() if ours in needed}
        reading = replace(
            self.reading, features=names, by=by, numbers=(), columns=columns, where=()
        )

        def read(source: Source) -> tuple[Steps, list[str]]:
            with concerning(f"prior from {name_of(source)}"):
                other, steps = self._read(source, reading)
                listener.check(steps)
            moot = () if listener.learns_order else other.notices_of_time
            label = f"prior from {Path(name_of(source)).name}"  # no folder, as pages show these
            notices = [f"{label}: {notice}" for notice in other.notices if notice not in moot]
            return steps.split()[0] if other.framing else steps, notices

        heard = list(parallel_map(read, self.prior_from, jobs=None))
        return [steps for steps, _ in heard], [notice for _, each in heard for notice in each]


def _as_saved(reading: Reading, saved: Mapping[str, Any], *, has_prior: bool) -> Reading:
    """Hear the features that a saved listener heard, on its scale, which its prior assumes."""
    features, scale = list(saved["features"]), saved.get("scale", reading.scale)
    asked = reading.features or features
    if has_prior and [*map(key, asked)] != [*map(key, features)]:
        raise InputError(
            f"the model's prior is for {listing(features)}, not {listing(asked)}; "
            "take another with --prior-from"
        )
    if has_prior and reading.scale not in (None, scale):
        raise InputError(f"the model's prior is on the scale {scale}; leave --scale out")
    if (overridden := reading.stated()) & {"frame_s", "notes"}:
        overridden |= {"frame_s", "hop_s", "notes"}
    kept = {name: saved[name] for name in FRAMING_OPTIONS if name in saved.keys() - overridden}
    return replace(reading, features=asked, scale=reading.scale or scale, **kept)


def _in_context(result: xr.Dataset, extraction: Extraction, scale: str) -> xr.Dataset:
    """Put a result in the input's own units, beside its times and all else that it carries."""
    framing, variables = extraction.framing, result.variables
    names = variables["feature"].values.tolist()
    rows = framing.clock.reported if framing else slice(None)
    if any(in_semitones(name, scale) for name in names):
        variables["predicted"].values = in_own_units(variables["predicted"].values, names, scale)
    for f, name in enumerate(names):
        if name in extraction.values and name not in extraction.categories:  # may be renumbered
            variables["input"].values[:, f] = extraction.values[name][rows]
    coords, carried = {"time_s": extraction.time_s[rows]}, list[str]()
    if extraction.duration_s is not None:
        coords["step_duration_s"] = extraction.duration_s[rows]
    taken = [*map(str, [*result.variables, *result.dims]), *coords, "group", "step_input"]
    for name, values in extraction.carried:
        carried.append(free_name(name.replace("/", "_"), taken + carried))  # "/" nests in NetCDF
        coords[carried[-1]] = np.asarray(values)
    record: dict[str, Any] = {"scale": scale, "timed": extraction.timed, "carried": carried}
    if extraction.band_centres_hz:
        record["band_centres_hz"] = extraction.band_centres_hz
    if framing:
        controls = framing.controls.items()
        result.update({name: ("time", x, {"long_name": CONTROLS[name]}) for name, x in controls})
        clock, level = framing.clock, {"reference_db": framing.reference_db}
        record["frames"] = {"hop_s": clock.hop_s, "step_s": clock.step_s} | level
        record["controls"] = list(framing.controls)
    result = result.assign_coords({name: ("time", values) for name, values in coords.items()})
    return with_settings(result, features=list(extraction.values), **record)
