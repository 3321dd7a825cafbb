"""Our observer in closed form, whose first tone is pulled toward the tones that came before.

The first tone moves to its posterior mean under a mixture of Gaussians at earlier trials. The
answer then weighs that pull, the tones' difference, the last trial's feedback and response, and a
criterion that drifts, which is tracked from the responses by an assumed-density filter. Pitch is in
octaves above 1 kHz, and the decision variable is in probit units.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import InputError
from forehear.core.settings import About, Settings
from forehear.core.simd import WIDTH, allocate, padded

from .sequential import BIN_OCTAVES, decide, prior_slopes

BUMP_OCTAVES = 0.3  # between the places at which a listener has a bias of their own
_USUAL_NOISE = math.exp(-2.7)
# These are in the order in which `decide` takes them.
_OF_THE_FILTER = ("repetition", "inattention", "dilution", "drift_sd", "drift_trials")
_OF_THE_EVIDENCE = ("noise", "fatigue", "tilt")
_OF_THE_BIAS = (
    *("believed_noise", "belief_exponent", "lag_width", "long_width", "decay", "long_weight"),
    *("flat_weight", "criterion", "feedback"),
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
        self._from_centre = self._middle - math.log2(observer.centre_hz / 1000)
        bumps = {
            f"bias_{hz}": np.exp(
                -((self._middle - math.log2(float(hz) / 1000)) ** 2) / (2 * BUMP_OCTAVES**2)
            )
            for hz in observer.biases
        }
        last_feedback = np.roll(np.sign(self._delta), 1) * ~starts_run
        self._leanings = {"criterion": 1.0, "feedback": last_feedback, **bumps}
        self._names = [*_OF_THE_FILTER, *_OF_THE_EVIDENCE, *_OF_THE_BIAS, *bumps]

    def probability(self, values: Mapping[str, Any], uniforms: Floats | None = None) -> Floats:
        """Each value may differ by trial. With ``uniforms``, each response is drawn in its turn."""
        table = self._table(values, self._pull(values)[0])
        return self._decided(table, np.empty((len(self._delta), 0)), uniforms)

    def with_gradient(self, values: Mapping[str, Any]) -> tuple[Floats, dict[str, Floats]]:
        """Give the probabilities, and their derivatives by each parameter."""
        pull, of_pull = self._pull(values)
        table, of_bias = self._table(values, pull), of_pull() | self._leanings
        jacobian = np.zeros((padded(len(self._names)), len(pull)))
        for name, row in zip(self._names, jacobian, strict=False):
            row[:] = np.asarray(of_bias.get(name, 0))
        jacobian = jacobian.T.copy()
        return self._decided(table, jacobian), dict(zip(self._names, jacobian.T, strict=False))

    def _table(self, values: Mapping[str, Any], pull: Floats) -> Floats:
        """Stack what `decide` reads of each trial."""
        bias = pull + sum(values[name] * x for name, x in self._leanings.items())
        log_noise = values["fatigue"] * self._log_count + values["tilt"] * self._from_centre
        evidence = self._delta / values["noise"] * np.exp(-log_noise)
        of_log_noise = 1 / values["noise"], self._log_count, self._from_centre
        direct = (values[name] for name in _OF_THE_FILTER)
        return np.array(np.broadcast_arrays(*direct, *of_log_noise, bias, evidence))

    def _decided(self, table: Floats, jacobian: Floats, uniforms: Floats | None = None) -> Floats:
        p, draws = np.empty(len(self._delta)), np.empty(0) if uniforms is None else uniforms
        starts, state = (self._starts_listener, self._starts_run), allocate(2, jacobian.shape[1])
        decide(table, self._responses, draws, *starts, np.eye(WIDTH), state, p, jacobian)
        return p

    def _pull(self, values: Mapping[str, Any]) -> tuple[Floats, Callable[[], dict[str, Floats]]]:
        """Give the pull on each first tone, and a function that gives its derivatives."""
        noise, believed, exponent = (
            values[name] for name in ("noise", "believed_noise", "belief_exponent")
        )
        variance = (believed * (noise / _USUAL_NOISE) ** exponent) ** 2
        widths = variance + values["lag_width"] ** 2, variance + values["long_width"] ** 2 + 0.005
        weights = {name: values[name] for name in ("decay", "long_weight", "flat_weight")}
        table = np.array(np.broadcast_arrays(self._first, self._middle, *widths, *weights.values()))
        low = math.floor(self._middle.min() / BIN_OCTAVES)
        bins = allocate(2, padded(int(self._middle.max() / BIN_OCTAVES) - low + 3))
        bins[0], out = BIN_OCTAVES * (low + np.arange(bins.shape[1])), np.empty((6, len(table[0])))
        prior_slopes(table, self._starts_listener, self._starts_run, bins, out)
        pull, by_lag_variance, by_long_variance, *by_weights = out * (variance / noise)

        def derivatives() -> dict[str, Floats]:
            by_log_belief = 2 * (pull + variance * (by_lag_variance + by_long_variance))
            return dict(zip(weights, by_weights, strict=True)) | {
                "noise": (exponent * by_log_belief - pull) / noise,
                "believed_noise": by_log_belief / believed,
                "belief_exponent": by_log_belief * np.log(noise / _USUAL_NOISE),
                "lag_width": 2 * values["lag_width"] * by_lag_variance,
                "long_width": 2 * values["long_width"] * by_long_variance,
            }

        return pull, derivatives
