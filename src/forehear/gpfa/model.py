"""The model as users meet it: fitting, inferring, scoring, simulating and saving."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy import stats
from threadpoolctl import threadpool_limits

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError, check_choice, check_integer
from forehear.core.parallel import parallel_map
from forehear.core.results import result_attributes
from forehear.core.rng import Seed, generator
from forehear.gp import kernels as gp_kernels
from forehear.gp.kernels import ExponentiatedQuadratic

from .basis import FINEST_S, Basis, Kernel, time_scale_s
from .bound import Marginals
from .learning import learn
from .moments import moments
from .simulation import draw
from .spikes import Spikes, divided
from .start import first_guess

MOST_LATENTS = 30
_USUAL_RATES = 10_000_000
_ROUND_S = np.outer(10.0 ** np.arange(-5, 6), [1, 2, 5]).ravel()
_NEURON_FOLDS, _TRIAL_FOLDS = 5, 3
_Z = float(stats.norm.isf(0.025))
_IMPLAUSIBLE = 30  # as a log rate
# The matrices are many and small, where BLAS's threads only get in one another's way.
_one_thread = threadpool_limits.wrap(limits=1, user_api="blas")


@dataclass(frozen=True, eq=False)
class GPFA:
    """Neuron n fires at exp(``loadings[n]`` @ x(t) + ``offsets[n]``) Hz, where latent k of x is a
    Gaussian process with ``kernels[k]``. Make one with `fit`, or with values to `simulate`.
    """

    loadings: Floats
    offsets: Floats
    kernels: Sequence[Kernel]
    neurons: Sequence[Any] = ()
    inducing_s: Sequence[Floats] = ()

    def __post_init__(self) -> None:
        loadings, offsets = np.array(self.loadings, float), np.array(self.offsets, float)
        neurons = pd.Index(self.neurons).tolist() or list(range(1, offsets.size + 1))
        if loadings.shape != (*offsets.shape, len(self.kernels)) or len(neurons) != offsets.size:
            raise InputError(
                "loadings needs a row for each neuron's offset, and a column per kernel"
            )
        if not (np.isfinite(loadings).all() and np.isfinite(offsets).all()):
            raise InputError("loadings and offsets must be finite")
        _check_kernels(self.kernels, len(neurons))
        inducing_s = [
            np.array(z, float) for z in self.inducing_s or [np.empty(0)] * len(self.kernels)
        ]
        vars(self).update(
            loadings=loadings, offsets=offsets, neurons=neurons, inducing_s=inducing_s
        )

    @classmethod
    @_one_thread  # type: ignore[untyped-decorator]
    def fit(cls, spikes: Spikes, latents: int | Sequence[Kernel]) -> Self:
        """Learn so many exponentiated quadratic ``latents``, or one from each kernel given."""
        if (firing := spikes.counts() > 0).sum() < 2:
            raise InputError("shared latents need two or more neurons that fire")
        given = list(latents) if isinstance(latents, Sequence) else []
        count = check_integer("latents", len(given) or latents, 1, min(firing.sum(), MOST_LATENTS))
        loadings, scales_s = first_guess(spikes, count)
        if given:
            _check_kernels(given, count)
            ranks = np.argsort(np.argsort([time_scale_s(kernel) for kernel in given]))
            sizes = np.sqrt([kernel.diag(np.zeros((1, 1)))[0] for kernel in given])
            loadings = loadings[:, np.argsort(scales_s)[ranks]] / sizes
        # Past ten trials' length, a latent is as good as constant within each.
        finest_s = max(FINEST_S, spikes.tick_s)
        limits_s = (finest_s, 10 * max(float(spikes.durations_s.max()), finest_s))
        usual = [ExponentiatedQuadratic(s, limits_s) for s in scales_s.clip(*limits_s).tolist()]
        found = learn(spikes, loadings, given or usual)
        kernels, inducing_s = zip(*((b.kernel, b.inducing_s) for b in found.bases), strict=True)
        return cls(found.loadings, found.offsets, kernels, spikes.neurons.tolist(), inducing_s)

    @property
    def time_scales_s(self) -> Floats:
        """For each kernel, the lag at which its correlation falls to exp(-1/2)."""
        return np.array([time_scale_s(kernel) for kernel in self.kernels])

    def infer(
        self, spikes: Spikes, *, step_s: float | None = None, held_out: Collection[Any] = ()
    ) -> xr.Dataset:
        """The latents and rates of these trials, new or not, with 95% bands, every ``step_s``.

        ``latent`` is along orthonormal ``loadings``, the strongest first, in units of log rate.
        ``process`` is the model's own latents, each with its time scale. The step is by default a
        round number, at most half of the shortest time scale and a twentieth of a trial, or
        longer for a very large recording. Neurons that are ``held_out`` have their rates
        predicted from the others.
        """
        spikes, names = spikes.among(self.neurons), list(map(str, self.neurons))
        used = ~np.isin(names, [check_choice("held_out", str(n), names) for n in held_out])
        if not used.any():
            raise InputError("every neuron is held out; keep one or more")
        if step_s is None:
            most_s = min(self.time_scales_s.min() / 2, np.median(spikes.durations_s) / 20)
            least_s = spikes.durations_s.sum() * len(self.neurons) / _USUAL_RATES
            step_s = _ROUND_S[np.searchsorted(_ROUND_S, max(most_s, least_s), side="right") - 1]
        trial, time_s = spikes.steps(step_s)
        x = self._moments(spikes, used, trial, time_s)
        axes, sizes, turn = np.linalg.svd(self.loadings, full_matrices=False)
        signs = np.sign(axes[np.abs(axes).argmax(axis=0), range(len(sizes))])
        latent, latent_sd = _projected(x, (signs * sizes)[:, None] * turn)
        log_rate, sd = (each.astype(np.float32) for each in _projected(x, self.loadings))
        log_rate += self.offsets
        if not (log_rate + _Z * sd + sd**2 / 2).max() < _IMPLAUSIBLE:
            raise InputError(
                "the rates run away; look for artefacts or repeated rows in the spikes"
            )
        by_latent, by_neuron = ("step", "dimension"), ("step", "neuron")
        return xr.Dataset(
            {
                "latent": (by_latent, latent),
                "latent_low": (by_latent, latent - _Z * latent_sd),
                "latent_high": (by_latent, latent + _Z * latent_sd),
                "rate_hz": (by_neuron, np.exp(log_rate + sd**2 / 2)),
                "rate_low_hz": (by_neuron, np.exp(log_rate - _Z * sd)),
                "rate_high_hz": (by_neuron, np.exp(log_rate + _Z * sd)),
                "process": (("step", "kernel"), x.mean),
                "loadings": (("neuron", "dimension"), signs * axes),
                "time_scale_s": ("kernel", self.time_scales_s),
            },
            {
                "trial": ("step", np.asarray(spikes.trials.tolist())[trial]),
                "time_s": ("step", (spikes.start_s + time_s).round(9)),
                "neuron": list(self.neurons),
                "dimension": np.arange(1, len(sizes) + 1),
            },
            result_attributes(self.to_dict()),
        )

    def score(self, spikes: Spikes) -> float:
        """Bits per spike over each neuron's constant rate, when it is predicted from the others.

        A fifth of the neurons are held out at a time. Use trials that the model was not fitted to.
        """
        spikes = spikes.among(self.neurons)
        counts, fold = spikes.counts(), np.arange(len(self.neurons)) % _NEURON_FOLDS
        if not counts.any() or len(counts) < 2:
            raise InputError("a score needs some spikes, and two or more neurons")
        step_s = min(self.time_scales_s.min() / 4, np.median(spikes.durations_s) / 10)
        cell, from_s, to_s = divided(spikes.durations_s, step_s)
        nats = -np.sum(
            counts[counts > 0] * (np.log(counts[counts > 0] / (to_s - from_s).sum()) - 1)
        )
        for number in np.unique(fold):
            own = (fold == number)[spikes.neuron]
            trial = np.append(cell, spikes.trial[own])
            time_s = np.append((from_s + to_s) / 2, spikes.time_s[own])
            x = self._moments(spikes, fold != number, trial, time_s)
            mean, sd = _projected(x, self.loadings[fold == number])
            log_rate = mean + sd**2 / 2 + self.offsets[fold == number]
            nats -= (to_s - from_s) @ np.exp(log_rate[: len(cell)]).sum(axis=1)
            nats += log_rate[
                range(len(cell), len(trial)), spikes.neuron[own] // _NEURON_FOLDS
            ].sum()
        return float(nats / np.log(2) / counts.sum())

    def simulate(self, durations_s: ArrayLike, *, rng: Seed = None) -> tuple[Spikes, xr.DataArray]:
        """Spikes for trials of these lengths, and their true latents, finely sampled."""
        return draw(
            self.loadings, self.offsets, self.kernels, self.neurons, durations_s, generator(rng)
        )

    def to_dict(self) -> dict[str, Any]:
        model = {
            "neurons": self.neurons,
            "loadings": self.loadings.tolist(),
            "offsets": self.offsets.tolist(),
            "kernels": [gp_kernels.to_dict(kernel) for kernel in self.kernels],
            "inducing_s": [z.tolist() for z in self.inducing_s],
        }
        return {"model": model}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        try:
            model = saved["model"]
            return cls(**{**model, "kernels": list(map(gp_kernels.from_dict, model["kernels"]))})
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"this is not a saved GPFA model: {error}") from None

    @_one_thread  # type: ignore[untyped-decorator]
    def _moments(self, spikes: Spikes, used: Flags, trial: Ints, time_s: Floats) -> Marginals:
        bases = [Basis(*pair) for pair in zip(self.kernels, self.inducing_s, strict=True)]
        own = spikes.of_neurons(used)
        return moments(own, bases, self.loadings[used], self.offsets[used], trial, time_s)


def compare(spikes: Spikes, latents: Sequence[int], *, jobs: int | None = None) -> pd.DataFrame:
    """`GPFA.score` for each number of ``latents``, with every third trial held out in turn.

    ``chosen`` is the fewest whose shortfall from the best is within its standard error.
    """
    counts = sorted({check_integer("latents", count, 1, MOST_LATENTS) for count in latents})
    if len(spikes.trials) < _TRIAL_FOLDS:  # then parts of trials take turns
        spikes = spikes.windows(*divided(spikes.durations_s, spikes.durations_s / _TRIAL_FOLDS))
    cases = [(count, fold) for count in counts for fold in range(_TRIAL_FOLDS)]
    scored = parallel_map(partial(_held_out, spikes), cases[::-1], jobs=jobs, processes=True)
    scores = np.reshape(list(scored)[::-1], (-1, _TRIAL_FOLDS))
    shortfalls = scores[scores.mean(axis=1).argmax()] - scores
    errors = shortfalls.std(axis=1, ddof=1) / np.sqrt(_TRIAL_FOLDS)
    table = {
        "latents": counts,
        "bits_per_spike": scores.mean(axis=1),
        "shortfall_error": errors,
        "chosen": np.arange(len(counts)) == np.argmax(shortfalls.mean(axis=1) <= errors),
    }
    return pd.DataFrame(table)


def _held_out(spikes: Spikes, case: tuple[int, int]) -> float:
    is_held = np.arange(len(spikes.trials)) % _TRIAL_FOLDS == case[1]
    return float(GPFA.fit(spikes.of_trials(~is_held), case[0]).score(spikes.of_trials(is_held)))


def _projected(x: Marginals, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and SD of each row of ``weights`` times the latents."""
    products = (weights[:, :, None] * weights[:, None]).reshape(len(weights), -1)
    variance = x.covariance.reshape(len(x.mean), -1) @ products.T
    return x.mean @ weights.T, np.sqrt(variance.clip(0))


def _check_kernels(kernels: Sequence[Kernel], neurons: int) -> None:
    check_integer("the number of kernels", len(kernels), 1, min(neurons, MOST_LATENTS))
    for kernel in kernels:
        if not getattr(kernel, "is_stationary", bool)():
            raise InputError(f"a latent needs a stationary kernel of forehear.gp; got {kernel!r}")
