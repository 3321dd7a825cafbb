"""A listener with a memory for tones, and a clock."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.expectations import BY_TIME, Output
from forehear.core.listener import Listener, Panel, Prepared, Setup
from forehear.core.results import settings_of
from forehear.core.settings import About, Free
from forehear.core.steps import Feature, Steps, as_sequences, as_steps

from .background import background_of, checked_pools, pools_of
from .filtering import USUAL_INTERVAL_S, Outputs
from .panels import panels
from .presets import FOREVER_S, WithPresets
from .store import checked_learning
from .stream import Stream
from .trials import are_frames, by_group, onsets_in_order

_NAMES = [
    "noise",
    "strength",
    "decay_s",
    "overwrite",
    "overwrite_width",
    "blur",
    "leave",
    "learn",
    "retain",
]
PRESETS = {
    "ideal": dict(zip(_NAMES, [0.5, 0.99, FOREVER_S, 0, 0.86, 0, 0.01, 0, 0.855], strict=True)),
    "human": dict(zip(_NAMES, [1.26, 0.41, 2.4, 1, 0.86, 2, 0.175, 0.1, 0.855], strict=True)),
}
_POOL_SD = 11.5326  # in semitones, of the tones to which the presets belong
_FROM_PRESET: Any = None


@dataclass(frozen=True, kw_only=True)
class MemoryListener(WithPresets, Listener):
    """Hear whether each tone is new, or repeats the one L tones back, with a fading memory.

    Each tone leaves a trace, which fades with time and is overwritten by later tones that
    resemble it. The listener keeps a posterior over "the sequence is random" and each period L.
    A setting that is left out takes its value from the ``preset``.

    Parameters
    ----------
    preset
        "ideal" forgets nothing. "human" was fitted to people who heard tones of 25 to 75 ms, two
        semitones apart. It says when they will press, but is a poor predictor of the tones.
    noise
        The SD, in semitones, with which tones that are 50 ms apart are compared. It falls with
        the square root of the interval between onsets.
    strength, decay_s
        A new trace's strength, from 0 to 1, and the time in which it fades by a factor of e.
    overwrite, overwrite_width
        The share of a trace that an equal tone erases, and the SD in semitones over which that
        falls off. For a sequence of two or three symbols, set ``overwrite`` and ``blur`` to 0.
    blur
        The SD, in tones, with which a lag of half a second is timed.
    hazard, leave
        The probabilities, at each tone, that a regularity begins and that one ends.
    longest_period
        The longest lag that is considered, in tones.
    learn, retain
        After each group of steps, or trial, the counts in the prior over lags are multiplied by
        ``retain``, and ``learn`` times the final posterior is added to them.
    store
        Whether the cycle that ends a trial is stored, to be recognised in later trials.
    store_strength, store_hazard, store_retain
        The greatest strength of a stored pattern, the probability at each tone that one begins,
        and the share of each pattern's count that outlasts a trial.
    units
        How much of each feature counts as one semitone in ``noise`` and ``overwrite_width``. It is
        1 unless it is given, but `expect` and `fit` size a feature that is not a pitch by its SD.
    prior
        For each feature, the pool that new tones come from: ``values`` or ``labels``, and perhaps
        their ``weights``. By default, it is all that the input holds. See `with_prior_from`.
    learned
        The lags and patterns of earlier trials, as `exposed_to` and `Stream.learned` give them.

    Notes
    -----
    Besides the usual outputs, a result has ``regular_probability``, that the sequence is now
    repeating; ``ended_probability``, that it was and no longer is; and the likeliest ``period``.

    References
    ----------
    docs/models/memory.md has the equations. The preset "human" was fitted to the data of Harrison,
    Bianco, Chait and Pearce (2020), and the store to those of Bianco et al. (2020).

    Examples
    --------
    >>> heard = MemoryListener().listen([64, 71, 58, 80, 69] + [60, 75, 66, 83] * 3)
    >>> int(heard.period[-1]), float(heard.regular_probability[-1].round(2))
    (4, 1.0)
    """

    kind = "memory"
    description = (
        "forehear's memory listener, a Bayesian model that weighs whether each tone is new or "
        "repeats one at some earlier lag"
    )
    signal = "regular_probability"
    takes_categories = True
    presets = PRESETS
    outputs: ClassVar[Mapping[str, Output]] = {
        "regular_probability": Output(BY_TIME, "", "P(the sequence is repeating | x[:t+1])"),
        "ended_probability": Output(BY_TIME, "", "P(it repeated, and is now random | x[:t+1])"),
        "period": Output(BY_TIME, "steps", "the likeliest period, if the sequence is repeating"),
    }
    # Reaction times can tell all of these. Each has the SD, on its scale, by which people differ.
    fitted_to_times: ClassVar[Mapping[str, float]] = dict.fromkeys(_NAMES, 0) | {"strength": 0.25}

    preset: Annotated[
        str, About("The values of the settings that are left out.", choices=tuple(PRESETS))
    ] = "ideal"
    noise: Annotated[
        float,
        About("The SD of a comparison, for tones 50 ms apart.", 1e-3, 1e6, unit="semitones"),
        Free(0.1, 8, scale="log", typical=(0.8, 2)),
    ] = _FROM_PRESET
    strength: Annotated[
        float,
        About("The strength of a new trace.", 0, 1),
        Free(0.02, 0.995, scale="logit", typical=(0.25, 0.6)),
    ] = _FROM_PRESET
    decay_s: Annotated[
        float,
        About("The time in which a trace fades by e, or inf.", 0.01, FOREVER_S, unit="s"),
        Free(0.2, 100, scale="log", typical=(1.2, 4.8)),
    ] = _FROM_PRESET
    overwrite: Annotated[
        float,
        About("The share of a trace that an equal tone erases.", 0, 1),
        Free(0, 1, typical=(0.9, 1), optional=True),
    ] = _FROM_PRESET
    overwrite_width: Annotated[
        float,
        About("The SD over which overwriting falls off.", 1e-3, 1e6, unit="semitones"),
        Free(0.1, 8, scale="log", typical=(0.6, 1.25), optional=True),
    ] = _FROM_PRESET
    blur: Annotated[
        float,
        About("The SD with which a lag of 0.5 s is timed.", 0, 100, unit="tones"),
        Free(0.1, 6, scale="log", typical=(1.3, 3), optional=True),
    ] = _FROM_PRESET
    hazard: Annotated[
        float,
        About("The probability that a regularity begins at a tone.", 1e-12, 0.5, unit="P"),
        Free(1e-4, 0.2, scale="log", optional=True),
    ] = 0.01
    leave: Annotated[
        float,
        About("The probability that one ends at a tone.", 1e-12, 1, unit="P"),
        Free(0.002, 0.6, scale="logit", typical=(0.1, 0.3), optional=True),
    ] = _FROM_PRESET
    longest_period: Annotated[int, About("The longest lag.", 1, 4096, unit="tones")] = 32
    learn: Annotated[
        float,
        About("How much a trial adds to the prior over lags.", 0, 1e6),
        Free(0.002, 5, scale="log", typical=(0.05, 0.2), optional=True),
    ] = _FROM_PRESET
    retain: Annotated[
        float,
        About("The share of that learning which outlasts a trial.", 0, 1),
        Free(0.2, 0.995, scale="logit", typical=(0.75, 0.92), optional=True),
    ] = _FROM_PRESET
    store: Annotated[bool, About("Store each trial's last cycle, for later trials.")] = False
    store_strength: Annotated[
        float,
        About("The greatest strength of a stored pattern.", 0, 1),
        Free(0.005, 0.99, scale="logit", typical=(0.04, 0.056), optional=True),
    ] = 0.048
    store_hazard: Annotated[
        float,
        About("The probability that a stored pattern begins at a tone.", 0, 0.5, unit="P"),
        Free(1e-5, 0.1, scale="log", typical=(0.002, 0.006), optional=True),
    ] = 0.0035
    store_retain: Annotated[
        float, About("The share of a pattern's count that outlasts a trial.", 0, 1)
    ] = 0.99
    units: Annotated[
        float | Sequence[float] | None,
        About("How much of each feature counts as a semitone.", 1e-12, 1e12),
    ] = None
    prior: Sequence[Mapping[str, Any]] | Mapping[str, Any] | None = field(default=None, repr=False)
    learned: Mapping[str, Any] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prior is not None:
            vars(self)["prior"] = checked_pools(self.prior)
        if self.learned is not None:
            vars(self)["learned"] = checked_learning(self.learned, self.pools)

    @property
    def pools(self) -> Sequence[Mapping[str, Any]]:
        """The prior of each feature, or nothing if there is no prior yet."""
        return self.prior if isinstance(self.prior, tuple) else ()

    @property
    def needs_clock(self) -> bool:  # type: ignore[override]
        """Whether it refuses steps that have no times. Otherwise, it takes them as 50 ms apart."""
        return self.decay_s != FOREVER_S or bool(self.blur)

    @property
    def carries(self) -> bool:
        """Whether what it learns in one group of steps bears on the next."""
        return bool(self.learn or self.store)

    @property
    def learns_order(self) -> bool:
        """Whether `exposed_to` learns more than the pool of values."""
        return self.carries

    def with_prior_from(self, sequences: Iterable[Steps | ArrayLike]) -> Self:
        """Give this listener with a pool of all the values in some sequences.

        Parameters
        ----------
        sequences
            A list of `Steps`, or of arrays (time,) or (time, feature).

        Returns
        -------
        MemoryListener

        Examples
        --------
        >>> MemoryListener().with_prior_from([[60, 62], [62, 62]]).prior
        ({'values': [60.0, 62.0], 'weights': [0.25, 0.75]},)
        """
        pools = pools_of([as_steps(x) for x in as_sequences(sequences)])
        return replace(self, prior=pools, learned=None)

    def exposed_to(self, material: Iterable[Steps | ArrayLike]) -> Self:
        """Give this listener with the pool of some material, and whatever it carries from that.

        Parameters
        ----------
        material
            Sequences in the order heard. Each group of each is a trial.

        Returns
        -------
        MemoryListener

        Examples
        --------
        >>> earlier = Steps([60, 75, 66] * 5)
        >>> counts = MemoryListener(learn=1).exposed_to([earlier]).learned["lag_counts"]
        >>> int(np.argmax(counts)) + 1
        3
        """
        sequences = [as_steps(x) for x in as_sequences(material)]
        listener = self.with_prior_from(sequences)
        if not self.carries:
            return listener
        stream = listener.stream()
        for steps in sequences:
            listener.check(steps)
            stream.trials(
                *onsets_in_order(listener._recoded(steps), USUAL_INTERVAL_S), is_full=False
            )
        return replace(listener, learned=stream.learned)

    def listen(self, x: Steps | ArrayLike, *, extras: Collection[str] = ()) -> xr.Dataset:
        """Hear a sequence. Each of its groups is a trial, and they are heard in order.

        Parameters
        ----------
        x : Steps, or (time,) or (time, feature)
            What is heard, with pitches in semitones. NaN is a silence that takes a tone's place.
        extras
            It has none.

        Returns
        -------
        xarray.Dataset
            ``input``, ``surprisal`` and ``predicted`` (time, feature), and ``joint_surprisal``,
            ``regular_probability``, ``ended_probability`` and ``period`` (time). A prediction is a
            mean, or the likeliest label.

        Examples
        --------
        >>> tones = Steps([60, 75, 66, 83] * 10, time_s=np.arange(40) * 0.05)
        >>> MemoryListener(preset="human").listen(tones).sizes["time"]
        40
        """
        self.checked_extras(extras)
        listener, steps, outputs = self._heard(as_steps(x), is_full=True)
        of = "probability" if all(f.categories for f in steps.features) else "density"
        return listener.as_result(steps, by_group(outputs._asdict(), steps), surprisal_of=of)

    def course(self, steps: Steps, signal: str) -> Floats | None:
        """Give one probability alone, in less time than `listen` takes. A fit uses this.

        Parameters
        ----------
        steps
            What is heard.
        signal
            The name of an output.

        Returns
        -------
        (time,) or None
            Its values, group after group, or None if it is not one of the two probabilities.

        Examples
        --------
        >>> MemoryListener().course(Steps([60, 75, 66] * 6), "regular_probability").shape
        (18,)
        """
        if signal not in ("regular_probability", "ended_probability"):
            return None
        return np.asarray(getattr(self._heard(steps, is_full=False)[2], signal))

    def stream(self) -> Stream:
        """Start hearing live. The listener needs a prior, as there is no input to take one from.

        Returns
        -------
        Stream

        Examples
        --------
        >>> stream = MemoryListener(preset="human", prior={"values": range(40, 80, 2)}).stream()
        >>> stream.step(60, time_s=0.0).regular_probability.item()
        0.0
        """
        if not self.pools:
            raise InputError("with no input in advance, a prior is needed; see with_prior_from")
        return Stream(self, [len(pool.get("labels", ())) for pool in self.pools])

    def check(self, steps: Steps) -> None:
        """Refuse steps that have no times if it needs them, or that do not suit the prior."""
        super().check(steps)
        sorts = ["labels" if feature.categories else "values" for feature in steps.features]
        known = ["labels" if "labels" in pool else "values" for pool in self.pools]
        if known and known != sorts:
            raise InputError(
                f"the prior has {' and '.join(known)}, but the input has {' and '.join(sorts)}"
            )

    def _recoded(self, steps: Steps) -> Steps:
        """Number any labels as the prior does."""
        return steps.relabelled([pool.get("labels", ()) for pool in self.pools])

    @classmethod
    def prepared(cls, settings: Mapping[str, Any], setup: Setup) -> Prepared:
        """Build the listener with a prior, and size each feature that is not a pitch."""
        listener, features = cls.from_dict(settings), setup.steps.features
        origin = "prior_from" if setup.exposure else "model" if listener.prior else "input"
        if origin != "model":
            listener = listener.with_prior_from(setup.exposure or [setup.steps])
        listener.check(setup.steps)
        if listener.units is None:
            sds = background_of(listener.pools, [0] * len(features)).sd / _POOL_SD
            pairs = zip(features, sds.tolist(), strict=True)
            listener = replace(listener, units=[_unit(*pair) for pair in pairs])
        listener = listener.exposed_to(setup.exposure) if setup.exposure else listener
        if are_frames(setup.steps):
            if listener.store:
                raise InputError("the store is for trials of tones; a recording is only one trial")
            listener = replace(listener, learn=0, retain=1)
        return Prepared(listener, record={"prior_origin": origin})

    @classmethod
    def remarks(cls, result: xr.Dataset) -> list[str]:
        """Describe the listener of a result, and say how much of the input it heard as regular."""
        model, is_regular = settings_of(result)["model"], result.regular_probability.values > 0.5
        model["units"] = None if np.all(np.equal(model["units"], 1)) else model["units"]
        regular = f"Regular, with a probability over 0.5, at {is_regular.mean():.0%} of the steps"
        if is_regular.any():
            period = np.bincount(result.period.values[is_regular].astype(np.int64)).argmax()
            regular += f", most often with a period of {period}"
        return [f"Listener: {cls.described({'kind': cls.kind, **cls._departures(model)})}", regular]

    @classmethod
    def panels(cls, result: xr.Dataset, features: Sequence[str]) -> list[Panel]:
        """Picture each feature's predictive density, and the belief in each period."""
        return panels(cls.from_dict(settings_of(result)["model"]), result, features)

    def _heard(self, steps: Steps, *, is_full: bool) -> tuple[Self, Steps, Outputs]:
        """Give the listener with its prior, the steps with its labels, and the outputs."""
        listener = self if self.prior else self.with_prior_from([steps])
        listener.check(steps)
        steps = listener._recoded(steps)
        stream = Stream(listener, [len(feature.categories) for feature in steps.features])
        outputs = stream.trials(*onsets_in_order(steps, USUAL_INTERVAL_S), is_full=is_full)
        return listener, steps, outputs


def _unit(feature: Feature, by_sd: float) -> float:
    """Size a feature so that its SD is that of the presets' tones, unless it is in semitones.

    The ideal listener's noise is never less than a known feature's resolution.
    """
    name = feature.name.casefold()
    is_pitch = feature.scale == "semitones" or name.endswith(("_st", "pitch"))
    return 1.0 if is_pitch or feature.categories else max(by_sd, 2 * feature.least_sd) or 1.0
