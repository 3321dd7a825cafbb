"""The model as users meet it: fitting, inferring, scoring, simulating and saving."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy import stats
from threadpoolctl import threadpool_limits

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError, check_choice, check_integer
from forehear.core.results import result_attributes
from forehear.core.rng import Seed, generator
from forehear.gp import kernels as gp_kernels
from forehear.gp.kernels import ExponentiatedQuadratic

from .basis import FINEST_S, Basis, Kernel, check_kernel, time_scale_s, variance_of
from .chain import Chain
from .effort import check_hours, inferring_hours
from .learning import learn
from .moments import moments
from .rates import HIGHEST_LOG_RATE, Marginals, Population
from .simulation import draw
from .spikes import Spikes, divided
from .start import first_guess

MOST_LATENTS = 30
_USUAL_RATES = 10_000_000
_ROUND_S = np.outer(10.0 ** np.arange(-5, 6), [1, 2, 5]).ravel()
_NEURON_FOLDS = 5
_Z = float(stats.norm.isf(0.025))
_IMPLAUSIBLE = 30  # as a log rate
# The matrices are many and small, where BLAS's threads only get in one another's way.
_one_thread = threadpool_limits.wrap(limits=1, user_api="blas")


@dataclass(frozen=True, eq=False)
class GPFA:
    """A model of spike trains whose log rates are mixtures of a few smooth latent processes.

    Neuron n fires as a Poisson process at exp(``loadings[n]`` @ x(t) + ``offsets[n]``) Hz. Make a
    model with `fit`, or give values in order to `simulate`.

    Parameters
    ----------
    loadings : (neuron, latent)
        How much each latent adds to each neuron's log rate.
    offsets : (neuron,)
        The natural log of each neuron's rate in hertz, when the latents are 0.
    kernels
        For each latent, a stationary kernel of `forehear.gp.kernels`, over seconds.
    neurons
        The neurons' names. By default, they are numbered from 1.
    inducing_s
        The times of each latent's inducing points. By default, they are evenly spaced.

    References
    ----------
    Adam (2018), section 2.4.4.

    Examples
    --------
    >>> model = GPFA([[1], [-1], [0.5]], [3, 3, 3], [ExponentiatedQuadratic(0.2)])
    >>> spikes, _ = model.simulate([1.0, 1.0], rng=0)
    >>> model.infer(spikes, step_s=0.1).rate_hz.shape
    (22, 3)
    """

    loadings: Floats
    offsets: Floats
    kernels: Sequence[Kernel]
    neurons: Sequence[Any] = ()
    inducing_s: Sequence[Floats] = ()

    def __post_init__(self) -> None:
        loadings = np.array(self.loadings, float)
        offsets = np.array(self.offsets, float)
        neurons = pd.Index(self.neurons).tolist() or list(range(1, offsets.size + 1))
        _check_kernels(self.kernels, len(neurons))
        if loadings.shape != (*offsets.shape, len(self.kernels)) or len(neurons) != offsets.size:
            raise InputError(
                "loadings needs a row for each neuron's offset, and a column per kernel"
            )
        if not (np.isfinite(loadings).all() and np.isfinite(offsets).all()):
            raise InputError("loadings and offsets must be finite")
        if len(set(map(str, neurons))) < len(neurons):
            raise InputError("each neuron needs a name of its own")
        inducing_s = [np.array(z, float) for z in self.inducing_s]
        inducing_s = inducing_s or [np.empty(0) for _ in self.kernels]
        if len(inducing_s) != len(self.kernels) or not np.isfinite(np.hstack(inducing_s)).all():
            raise InputError("inducing_s needs a list of times for each kernel")
        vars(self).update(
            loadings=loadings, offsets=offsets, neurons=neurons, inducing_s=inducing_s
        )

    @classmethod
    @_one_thread  # type: ignore[untyped-decorator]
    def fit(cls, spikes: Spikes, latents: int | Sequence[Kernel]) -> Self:
        """Learn the loadings, offsets and time scales that maximise the variational bound.

        Parameters
        ----------
        spikes
            The recording.
        latents
            The number of latents, each with an exponentiated quadratic kernel; or a list with the
            kernel from which each latent starts.

        Returns
        -------
        GPFA
            The fitted model.
        """
        given = list(latents) if isinstance(latents, Sequence) else []
        count = check_latents(len(given) or latents, spikes)
        loadings, scales_s = first_guess(spikes, count)
        if given:  # the fastest kernel starts on the fastest guess, and so on
            _check_kernels(given, count)
            ranks = np.argsort(np.argsort([time_scale_s(kernel) for kernel in given]))
            sizes = np.sqrt([variance_of(kernel) for kernel in given])
            loadings = loadings[:, np.argsort(scales_s)[ranks]] / sizes
        # Past ten trials' length, a latent is as good as constant within each.
        finest_s = max(FINEST_S, spikes.tick_s)
        limits_s = (finest_s, 10 * max(float(spikes.durations_s.max()), finest_s))
        usual = [ExponentiatedQuadratic(s, limits_s) for s in scales_s.clip(*limits_s).tolist()]
        learned = learn(spikes, loadings, given or usual)
        kernels, inducing_s = zip(*((b.kernel, b.inducing_s) for b in learned.bases), strict=True)
        return cls(learned.loadings, learned.offsets, kernels, spikes.neurons.tolist(), inducing_s)

    @property
    def time_scales_s(self) -> Floats:
        """For each kernel, the lag at which its correlation falls to exp(-1/2)."""
        return np.array([time_scale_s(kernel) for kernel in self.kernels])

    @_one_thread  # type: ignore[untyped-decorator]
    def infer(
        self, spikes: Spikes, *, step_s: float | None = None, held_out: object = ()
    ) -> xr.Dataset:
        """Infer the latents and firing rates of some trials, with 95% credible bands.

        Parameters
        ----------
        spikes
            The trials, which need not be those that the model was fitted to.
        step_s
            The time between estimates. By default it is a round number, at most half of the
            shortest time scale and a twentieth of a trial, or longer for a very large recording.
        held_out
            The names of neurons whose spikes are ignored, so that the others predict their rates.

        Returns
        -------
        xarray.Dataset
            ``latent`` (step, dimension) is in units of log rate, along orthonormal ``loadings``,
            the strongest first. ``rate_hz`` is (step, neuron). Each has a band, such as
            ``latent_low`` to ``latent_high``. ``process`` (step, kernel) has the latents before
            that rotation, each with its ``time_scale_s``.
        """
        spikes, names = spikes.among(self.neurons), list(map(str, self.neurons))
        if isinstance(held_out, str) or not isinstance(held_out, Collection):
            held_out = [held_out]
        for unknown in {*map(str, held_out)} - {*names}:
            check_choice("held_out", unknown, names)
        used = ~np.isin(names, list(map(str, held_out)))
        if not used.any():
            raise InputError("every neuron is held out; keep one or more")
        self._check_effort(spikes, inferences=1)
        trial, time_s = spikes.steps(self._usual_step_s(spikes) if step_s is None else step_s)
        x = self._moments(spikes, used, trial, time_s)
        axes, sizes, turn = np.linalg.svd(self.loadings, full_matrices=False)
        signs = np.sign(axes[np.abs(axes).argmax(axis=0), range(len(sizes))])
        latent, latent_sd = _projected(x, (signs * sizes)[:, None] * turn)
        log_rate, sd = (each.astype(np.float32) for each in _projected(x, self.loadings))
        log_rate += self.offsets
        _check_rates(log_rate + _Z * sd + sd**2 / 2, _IMPLAUSIBLE)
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
            result_attributes("gpfa", self.to_dict()),
        )

    def score(self, spikes: Spikes) -> float:
        """Measure how well each neuron is predicted from the others, a fifth held out at a time.

        Parameters
        ----------
        spikes
            Trials that the model was not fitted to.

        Returns
        -------
        float
            The gain over each neuron's constant rate, in bits per spike.
        """
        if not len(spikes.time_s) or len(self.neurons) < 2:
            raise InputError("a score needs some spikes, and two or more neurons")
        return float(self.gains(spikes).sum() / np.log(2) / len(spikes.time_s))

    @_one_thread  # type: ignore[untyped-decorator]
    def gains(self, spikes: Spikes) -> Floats:
        """Find how much better than constant rates the neurons predict one another on each trial.

        Parameters
        ----------
        spikes
            Trials that the model was not fitted to.

        Returns
        -------
        (trial,)
            The gain in log-likelihood, in nats. `score` is their sum, in bits per spike.

        Examples
        --------
        >>> model = GPFA(np.ones((10, 1)), np.full(10, 3.0), [ExponentiatedQuadratic(0.1)])
        >>> (model.gains(model.simulate([1.0, 1.0], rng=0)[0]) > 0).tolist()
        [True, True]
        """
        spikes, trials = spikes.among(self.neurons), len(spikes.trials)
        self._check_effort(spikes, inferences=_NEURON_FOLDS)
        fold = np.arange(len(self.neurons)) % _NEURON_FOLDS
        step_s = min(self.time_scales_s.min() / 4, np.median(spikes.durations_s) / 10)
        cell, from_s, to_s = divided(spikes.durations_s, step_s)
        constant_hz = spikes.counts() / spikes.durations_s.sum()
        nats = constant_hz.sum() * spikes.durations_s
        nats -= np.bincount(spikes.trial, np.log(constant_hz[spikes.neuron]), trials)
        for number in np.unique(fold):
            is_held = (fold == number)[spikes.neuron]
            trial = np.append(cell, spikes.trial[is_held])
            time_s = np.append((from_s + to_s) / 2, spikes.time_s[is_held])
            x = self._moments(spikes, fold != number, trial, time_s)
            in_cells = Marginals(*(each[: len(cell)] for each in x))
            at_spikes = Marginals(*(each[len(cell) :] for each in x))
            held = Population(self.loadings[fold == number], self.offsets[fold == number])
            summed_hz = held.expected(in_cells, np.ones(len(cell))).spikes
            _check_rates(summed_hz, np.exp(HIGHEST_LOG_RATE))
            fired = held.log_rates_of(spikes.neuron[is_held] // _NEURON_FOLDS, at_spikes)
            nats -= np.bincount(cell, (to_s - from_s) * summed_hz, trials)
            nats += np.bincount(spikes.trial[is_held], fired, trials)
        return np.asarray(nats)

    def simulate(self, durations_s: ArrayLike, *, rng: Seed = None) -> tuple[Spikes, xr.DataArray]:
        """Draw latents from their priors, and spikes from the rates that they give.

        Parameters
        ----------
        durations_s : (trial,)
            The length of each trial.
        rng
            A seed or a NumPy generator.

        Returns
        -------
        spikes : Spikes
            The simulated recording.
        latents : xarray.DataArray
            The true latents, (step, kernel), at a twentieth of the shortest time scale.
        """
        return draw(
            self.loadings, self.offsets, self.kernels, self.neurons, durations_s, generator(rng)
        )

    def to_dict(self) -> dict[str, Any]:
        """Describe the model in the types that JSON has.

        Returns
        -------
        dict
            The parameters under the key "model", as `from_dict` takes them.
        """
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
        """Rebuild a model from what `to_dict` gave.

        Parameters
        ----------
        saved
            That mapping, or the contents of a saved model's JSON file.

        Returns
        -------
        GPFA
            The model.
        """
        try:
            model = saved["model"]
            return cls(**{**model, "kernels": list(map(gp_kernels.from_dict, model["kernels"]))})
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"this is not a saved GPFA model: {error}") from None

    def _usual_step_s(self, spikes: Spikes) -> float:
        most_s = min(self.time_scales_s.min() / 2, np.median(spikes.durations_s) / 20)
        least_s = spikes.durations_s.sum() * len(self.neurons) / _USUAL_RATES
        return float(_ROUND_S[np.searchsorted(_ROUND_S, max(most_s, least_s), side="right") - 1])

    def _check_effort(self, spikes: Spikes, inferences: int) -> None:
        hours = inferences * inferring_hours(spikes, Chain.over(self.kernels, 0))
        check_hours(hours, spikes, self.time_scales_s)

    def _moments(self, spikes: Spikes, used: Flags, trial: Ints, time_s: Floats) -> Marginals:
        bases = [Basis(*pair) for pair in zip(self.kernels, self.inducing_s, strict=True)]
        population = Population(self.loadings[used], self.offsets[used])
        return moments(spikes.of_neurons(used), bases, population, trial, time_s)


def check_latents(count: object, spikes: Spikes) -> int:
    """Refuse a number of latents that so few firing neurons cannot have."""
    if (firing := int(np.count_nonzero(spikes.counts()))) < 2:
        raise InputError("shared latents need two or more neurons that fire")
    return check_integer("latents", count, 1, min(firing, MOST_LATENTS))


def _projected(x: Marginals, weights: Floats) -> tuple[Floats, Floats]:
    """Give the mean and SD of each row of ``weights`` times the latents."""
    products = (weights[:, :, None] * weights[:, None]).reshape(len(weights), -1)
    variance = x.covariance.reshape(len(x.mean), -1) @ products.T
    return x.mean @ weights.T, np.sqrt(variance.clip(0))


def _check_kernels(kernels: Sequence[Kernel], neurons: int) -> None:
    if not isinstance(kernels, Sequence):
        raise InputError(f"give a list with a kernel for each latent; got {kernels!r}")
    check_integer("the number of kernels", len(kernels), 1, min(neurons, MOST_LATENTS))
    for kernel in kernels:
        check_kernel(kernel)


def _check_rates(rates: Floats, limit: float) -> None:
    if not rates.max() < limit:
        raise InputError("the rates run away; look for artefacts or repeated rows in the spikes")
