"""Our observer in closed form, whose first tone is pulled toward the tones that came before.

The first tone moves to its posterior mean under a mixture of Gaussians at earlier trials. The
answer then weighs that pull, the tones' difference, the last trial's feedback and response, and a
criterion that drifts, which is tracked from the responses by an assumed-density filter. Pitch is in
octaves above 1 kHz, and the decision variable is in probit units.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import InputError
from forehear.core.settings import About, Settings
from forehear.core.simd import WIDTH, allocate, exp2, fill, kernel, padded, total, view

BUMP_OCTAVES = 0.3  # between the places at which a listener has a bias of their own
_LAGS, _BIN_OCTAVES = 5, 0.1
_USUAL_NOISE = math.exp(-2.7)
_LAPSE = 0.02
_OF_THE_PULL = (
    *("noise", "believed_noise", "belief_exponent", "lag_width"),
    *("long_width", "decay", "long_weight", "flat_weight"),
)


@dataclass(frozen=True, kw_only=True)
class HierarchicalObserver(Settings):
    """An observer of two tones who has a memory of earlier ones, habits, and a drifting criterion.

    The task "contraction" fits it to all listeners together, as ``observer-hierarchical``.

    Parameters
    ----------
    centre_hz
        The middle of the tones, at which ``tilt`` changes nothing.
    biases
        A leaning toward "first higher" around each of some frequencies, which are the keys.

    References
    ----------
    This model is not from a publication. It extends the observer of Adam (2018), section 5.5.

    Examples
    --------
    After high tones, the first of two equal low ones is pulled upward.

    >>> tones_hz = [1400, 1400, 1000]
    >>> bool(HierarchicalObserver().probability(tones_hz, tones_hz)[-1] > 0.6)
    True
    """

    kind: ClassVar[str] = "hierarchical-observer"

    noise: Annotated[float, About("The SD of the difference.", 1e-4, 10, unit="octaves")] = 0.067
    believed_noise: Annotated[
        float, About("The SD that a usual listener believes in.", 1e-3, 30, unit="octaves")
    ] = 0.25
    belief_exponent: Annotated[float, About("How that grows with the noise.", -5, 5)] = 0.5
    lag_width: Annotated[float, About("The SD of a recent trial.", 1e-3, 30, unit="octaves")] = 0.4
    long_width: Annotated[float, About("The SD of any trial.", 1e-3, 30, unit="octaves")] = 0.3
    decay: Annotated[float, About("A recent trial's weight, over the next one's.", 0, 1)] = 0.33
    long_weight: Annotated[float, About("The weight of all the earlier trials.", 1e-4, 1e4)] = 1.0
    flat_weight: Annotated[float, About("The weight of the prior's flat part.", 1e-4, 1e4)] = 0.37
    criterion: Annotated[float, About("A leaning toward the first tone.", -10, 10)] = 0.0
    inattention: Annotated[float, About("The share of inattentive trials.", 0, 1)] = 0.27
    dilution: Annotated[float, About("How much weaker their evidence is.", 0.01, 1e3)] = 3.3
    fatigue: Annotated[float, About("How the noise grows with the trials' number.", -5, 5)] = 0.0
    tilt: Annotated[float, About("How the log noise grows with each octave.", -5, 5)] = 0.0
    feedback: Annotated[float, About("A leaning toward the last right answer.", -10, 10)] = 0.0
    repetition: Annotated[float, About("A leaning toward the last response.", -10, 10)] = 0.0
    drift_sd: Annotated[float, About("The SD of the criterion's drift.", 1e-4, 30)] = 0.25
    drift_trials: Annotated[float, About("How long it lasts.", 0.1, 1e5, unit="trials")] = 20.0
    centre_hz: Annotated[float, About("The middle of the tones.", 1, 1e5, unit="Hz")] = 1000.0
    biases: Annotated[Mapping[str, float], About("Leanings by frequency.")] = field(
        default_factory=dict
    )

    def probability(
        self, f1_hz: ArrayLike, f2_hz: ArrayLike, *, responses: ArrayLike | None = None
    ) -> Floats:
        """Give the probability of "first higher" on each of one listener's trials.

        Parameters
        ----------
        f1_hz, f2_hz : (trial,)
            The tones, in the order heard.
        responses : (trial,)
            1, 0 or NaN. Each trial's probability is given the responses before it.

        Returns
        -------
        (trial,)
            The probabilities.
        """
        hz = np.array([f1_hz, f2_hz], dtype=np.float64, ndmin=2)
        if not ((hz >= 1) & (hz <= 1e5)).all():
            raise InputError("f1_hz and f2_hz need a frequency from 1 to 100,000 for each trial")
        is_first = np.arange(hz.shape[1]) == 0
        given = np.broadcast_to(np.nan if responses is None else responses, hz.shape[1])
        x1, x2 = np.log2(hz)
        return Predictor(x1, x2, is_first, is_first, given, self).probability(self.values())

    def values(self) -> dict[str, Any]:
        """Give every number that can be fitted, with the bias at 500 Hz as "bias_500".

        Returns
        -------
        dict
            The numbers by name.
        """
        return vars(self) | {f"bias_{hz}": bias for hz, bias in self.biases.items()}


class Predictor:
    """Trials in their order, with all that no parameter changes worked out once.

    The long-term prior and the drift start afresh with each listener, and the rest with each run.
    """

    def __init__(
        self,
        x1: Floats,
        x2: Floats,
        starts_listener: Flags,
        starts_run: Flags,
        responses: Any,
        observer: HierarchicalObserver,
    ) -> None:
        self._first, self._middle = x1 - math.log2(1000), (x1 + x2) / 2 - math.log2(1000)
        self._delta, self._responses = x1 - x2, np.array(responses, dtype=np.float64)
        self._starts_listener, self._starts_run = np.array(starts_listener), np.array(starts_run)
        rows = np.arange(len(x1))
        self._log_count = np.log((rows - np.maximum.accumulate(rows * starts_listener) + 10) / 150)
        self._height = self._middle - math.log2(observer.centre_hz / 1000)
        self._last_feedback = np.roll(np.sign(self._delta), 1) * ~starts_run
        self._bumps = {
            f"bias_{hz}": np.exp(-((self._middle - math.log2(float(hz) / 1000)) ** 2) / 0.18)
            for hz in observer.biases
        }
        self._pulls: list[tuple[list[Any], Floats]] = []

    def probability(self, values: Mapping[str, Any], uniforms: Floats | None = None) -> Floats:
        """Each value may differ by trial. With ``uniforms``, each response is drawn in its turn."""
        log_noise = values["fatigue"] * self._log_count + values["tilt"] * self._height
        bias = self._pull(values) + values["criterion"] + values["feedback"] * self._last_feedback
        for name, bump in self._bumps.items():
            bias += values[name] * bump
        evidence = self._delta / values["noise"] * np.exp(-log_noise)
        others = [values[name] for name in ("repetition", "inattention", "dilution", "drift_sd")]
        table = np.array(
            np.broadcast_arrays(bias, evidence, *others, np.exp(-1 / values["drift_trials"]))
        )
        p, draws = np.empty(len(bias)), np.empty(0) if uniforms is None else uniforms
        _decide(table, self._responses, draws, self._starts_listener, self._starts_run, p)
        return p

    def _pull(self, values: Mapping[str, Any]) -> Floats:
        """An optimiser changes one value at a time, and most leave the pull as it was."""
        given = [values[name] for name in _OF_THE_PULL]
        for known, pull in self._pulls:
            if all(a is b for a, b in zip(given, known, strict=True)):
                return pull
        noise, believed, exponent, lag_width, long_width, *weights = given
        variance = (believed * (noise / _USUAL_NOISE) ** exponent) ** 2
        widths = variance + lag_width**2, variance + long_width**2 + 0.005
        table = np.array(np.broadcast_arrays(self._first, self._middle, *widths, *weights))
        low = math.floor(self._middle.min() / _BIN_OCTAVES)
        bins = allocate(2, padded(int(self._middle.max() / _BIN_OCTAVES) - low + 3))
        bins[0], pull = _BIN_OCTAVES * (low + np.arange(bins.shape[1])), np.empty(len(self._first))
        _pulls(table, self._starts_listener, self._starts_run, bins, pull)
        pull *= variance / noise
        self._pulls = [*self._pulls[-len(_OF_THE_PULL) :], (given, pull)]
        return pull


@kernel
def _pulls(
    table: Floats, starts_listener: Flags, starts_run: Flags, bins: Floats, out: Floats
) -> None:
    """Find the slope of the log prior, blurred by the believed noise, at each first tone.

    ``bins`` has each bin's pitch, and its count of earlier trials.
    """
    centres, counts, heard, recent = view(bins), view(bins, 1), 0, 0
    for t in range(len(out)):
        x, lag_variance, long_variance = table[0, t], table[2, t], table[3, t]
        if starts_listener[t]:
            bins[1], heard = 0, 0
        recent = 0 if starts_run[t] else min(recent + 1, _LAGS)
        mass, slope, weight = table[6, t], 0.0, 1 / math.sqrt(lag_variance)
        for lag in range(1, recent + 1):
            gap = table[1, t - lag] - x
            share = weight * math.exp(-0.5 * gap * gap / lag_variance)
            mass, slope, weight = (
                mass + share,
                slope + share * gap / lag_variance,
                weight * table[4, t],
            )
        masses, moments = fill(0.0), fill(0.0)
        for i in range(bins.shape[1] // WIDTH):
            gaps = centres[i] - x
            shares = counts[i] * exp2(gaps * gaps * (-0.5 / math.log(2) / long_variance))
            masses, moments = masses + shares, moments + shares * gaps
        weight = table[5, t] / (heard + 10) / math.sqrt(long_variance)
        out[t] = (slope + weight * total(moments) / long_variance) / (mass + weight * total(masses))
        place = max((table[1, t] - bins[0, 0]) / _BIN_OCTAVES, 0.0)
        bins[1, int(place)] += 1 - place % 1
        bins[1, int(place) + 1] += place % 1
        heard += 1


@kernel
def _decide(
    table: Floats,
    responses: Floats,
    uniforms: Floats,
    starts_listener: Flags,
    starts_run: Flags,
    out: Floats,
) -> None:
    """Predict each response, and then learn from it where the drifting criterion stands."""
    mean, variance, last = 0.0, 0.0, 0.0
    for t in range(len(out)):
        bias, evidence, inattention = table[0, t], table[1, t], table[3, t]
        steady, kept = table[5, t] ** 2, table[6, t]
        if starts_listener[t]:
            mean, variance = 0.0, steady
        mean, variance = kept * mean, kept**2 * variance + (1 - kept**2) * steady
        bias += mean + (0.0 if starts_run[t] else table[2, t] * last)
        scale = 1 / math.sqrt(1 + variance)
        alert, drowsy = (bias + evidence) * scale, (bias + evidence / table[4, t]) * scale
        p = (1 - inattention) * math.erfc(-alert / math.sqrt(2)) / 2
        p += inattention * math.erfc(-drowsy / math.sqrt(2)) / 2
        out[t] = p = _LAPSE / 2 + (1 - _LAPSE) * p
        response = 1.0 * (uniforms[t] < p) if len(uniforms) else responses[t]
        last = 0.0 if math.isnan(response) else 2 * response - 1
        if last:
            factor = (1 - _LAPSE) * scale / math.sqrt(2 * math.pi) / (p - 1 + response)
            first = factor * (1 - inattention) * math.exp(-0.5 * alert**2)
            second = factor * inattention * math.exp(-0.5 * drowsy**2)
            curvature = (first + second) ** 2 + (first * alert + second * drowsy) * scale
            mean += variance * (first + second)
            variance = max(variance - variance**2 * curvature, 1e-9)
