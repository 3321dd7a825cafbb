"""The D-REX listener."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats, Ints
from forehear.core.changepoints import RULES, with_decision
from forehear.core.errors import InputError, check_choice, check_integer, check_number, concerning
from forehear.core.expectations import stack_padded
from forehear.core.listener import Listener, Panel, Prepared, Setup
from forehear.core.parallel import parallel_map
from forehear.core.results import settings_of
from forehear.core.rng import Seed, generator
from forehear.core.settings import as_json
from forehear.core.steps import Feature, Steps, as_features, as_sequences, as_steps

from . import checks, defaults, result
from .checks import for_each
from .families import HOW_TO_GIVE_A_PRIOR, Family, family_named
from .filtering import Filter
from .integration import Operator
from .late import LateFilter
from .outputs import Watch
from .panels import panels
from .settings import AUTO, PRIOR_KINDS, DrexSettings
from .stream import Stream

_GRID_POINTS = 200
_MOST_CELLS = 250_000_000  # in the belief matrix or the density: 2 GB
_WORTH_A_THREAD = 1_000_000  # steps times hypotheses; with fewer, threads only queue
_MOST_WORK = 10**12  # steps times hypotheses: hours of computing


@dataclass(frozen=True)
class DREX(DrexSettings, Listener):
    """A listener who predicts a sequence whose statistics may change at unknown times.

    ``family``, ``order`` and ``noise`` take one value for all features, or a list of one each.

    Parameters
    ----------
    family
        "gaussian", "lognormal", "mixture" or "poisson".
    order
        How many consecutive values are modelled jointly; for "poisson", the window in which
        events are counted. The default is 2, and 1 for "mixture" and "poisson".
    hazard
        The prior probability that a new context starts just after a step: one number, or one for
        each step.
    memory
        The most hypotheses held, so that no context exceeds ``memory - 1`` steps, or None for no
        limit. The default, "auto", forgets nothing either, but caps the cost: see ``capacity``.
        With late integration, each feature may have its own.
    max_hypotheses
        The most hypotheses with any belief; the weakest is pruned. None is unlimited.
    noise
        The standard deviation of observation noise (for "lognormal", of ln x).
    prior
        The statistics that a new hypothesis starts from, as a mapping for each feature. By default
        they come from the input's mean and variance. See also `with_prior_from`.
    mixture
        For the "mixture" family: ``max_components`` (5), and the ``threshold`` density under which
        a value starts a new component (0.25 divided by the prior's SD).
    integration, operator, weight
        How features combine. By default their densities multiply ("product"). The operator, "min",
        "max" (the default), "avg" or "wavg", combines either their densities ("early"), or signals
        of change from separate beliefs ("late"). "wavg" gives ``weight`` to the first of two.
    capacity
        The most hypotheses that the memory "auto" holds. Beyond that, neighbours are merged, which
        by default moves the change probability by under 0.001 in 10,000 steps.
    first_lags
        What a Gaussian takes the values before the first step to be: "missing", as published, or
        equal to the "first". The second suits a prior whose mean may be far from the input's. The
        first hypothesis alone would learn a jump from that mean, and so lose to later ones.
    prior_kind
        How a prior is estimated if none is given: "plain" or "lagged". See `with_prior_from`.

    References
    ----------
    Skerritt-Davis (2020), chapter 2, and chapter 4 for integration.

    Examples
    --------
    >>> heard = DREX(order=1).listen([60, 62, 60, 62, 60, 62, 75])
    >>> int(heard.joint_surprisal.argmax("time"))
    6
    """

    kind = "drex"
    description = (
        "D-REX (Skerritt-Davis, 2020), a Bayesian model that predicts each value from the "
        "statistics of the sequence since its last, unknown, change"
    )
    references = (
        "Skerritt-Davis, B. (2020). Statistical inference in auditory perception. PhD thesis, "
        "Johns Hopkins University.",
    )
    signal = "change_probability"
    outputs = result.OUTPUTS

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.memory, tuple) and self.integration != "late":
            raise InputError("features share one memory, unless integration is late")
        is_mixture = "mixture" in np.atleast_1d(self.family).tolist()
        if self.mixture and not is_mixture:
            raise InputError("mixture settings were given, but no feature has the mixture family")
        vars(self).update(
            order=checks.checked_orders(self.family, self.order),
            operator=checks.checked_operator(self.integration, self.operator, self.weight),
            mixture=checks.checked_mixture(self.mixture or {}) if is_mixture else None,
        )
        if self.prior is not None:
            vars(self)["prior"] = tuple(family.prior for family in self.families)

    def to_dict(self) -> dict[str, Any]:
        """Give the settings in the types that JSON has, without any that are seldom used."""
        model = {name: getattr(self, name) for name in self.setting_names()}
        if self.prior is not None:
            model["noise"] = for_each("noise", self.noise, len(self.prior))
        kept = (k for k, v in model.items() if k in defaults.ALWAYS_SAVED or v != getattr(DREX, k))
        return {name: as_json(model[name]) for name in kept}

    @classmethod
    def stated(cls, settings: Mapping[str, Any], features: Sequence[Feature]) -> Self:
        return cls.from_dict(defaults.suited_to(features, settings))

    @classmethod
    def prepared(cls, settings: Mapping[str, Any], setup: Setup) -> Prepared:
        suited = defaults.suited_to(setup.steps.features, settings, decides=setup.decides)
        (listener := cls.from_dict(suited)).check(setup.steps)
        return defaults.with_prior_and_noise(listener, setup, has_noise="noise" in settings)

    @classmethod
    def remarks(cls, result: xr.Dataset) -> list[str]:
        model = settings_of(result)["model"]
        shown = {name: model[name] for name in ("family", "order", "hazard", "memory", "noise")}
        if "operator" in model:
            shown[model["integration"]] = f"integration by {model['operator']}"
        return [f"Listener: {cls.described(shown)}"]

    @classmethod
    def panels(cls, result: xr.Dataset, features: Sequence[str]) -> list[Panel]:
        return panels(cls.from_dict(settings_of(result)["model"]), result, features)

    @property
    def learns_order(self) -> bool:
        return self.prior_kind == "lagged"

    def exposed_to(self, material: Sequence[Steps]) -> Self:
        """Give this listener with a prior estimated from other material; see `with_prior_from`."""
        return self.with_prior_from([part for steps in material for part in steps.split()])

    def with_prior(self, mean: ArrayLike, *, variance: ArrayLike) -> Self:
        """Give this listener a plain prior, stated as a mean and a variance.

        Parameters
        ----------
        mean, variance : float or (feature,)
            What it expects of the input before it has heard any, in the features' units.

        Returns
        -------
        DREX
            A copy with that prior. Its families must be "gaussian" or "mixture".
        """
        if not set(np.atleast_1d(self.family)) <= {"gaussian", "mixture"}:
            raise InputError("with_prior is for the gaussian and mixture families; use prior=")
        sd = np.sqrt([check_number("variance", v, 0) for v in np.atleast_1d(variance)])
        if len({np.size(mean), len(sd)} - {1}) > 1:
            raise InputError(f"there are {np.size(mean)} means, but {len(sd)} variances")
        return self.with_prior_from([[np.subtract(mean, sd), np.add(mean, sd)]])

    def with_prior_from(
        self,
        sequences: Iterable[Steps | ArrayLike],
        *,
        kind: str | None = None,
        features: Sequence[str] | None = None,
        least_sd: float | Sequence[float] | None = None,
    ) -> Self:
        """Give this listener a prior that is estimated from some sequences.

        Parameters
        ----------
        sequences
            A list of `Steps`, or of arrays that are (time,) or (time, feature).
        kind
            "plain" takes the mean and variance of all values together. "lagged" also learns how
            values depend on their lags, so use it on other material than the input, whose patterns
            it would give away. The default is the listener's ``prior_kind``.
        features
            The features' names, for error messages.
        least_sd : float or (feature,)
            A feature that varies by less gets a plain prior with this SD, so that the listener does
            not magnify its errors.

        Returns
        -------
        DREX
            A copy with that prior.
        """
        lagged = check_choice("prior_kind", kind or self.prior_kind, PRIOR_KINDS) == "lagged"
        material = [as_steps(x).values for x in as_sequences(sequences)]
        if len({x.shape[1] for x in material}) > 1:
            raise InputError("the sequences do not all have the same number of features")
        names, prior = _names(features, material[0].shape[1]), []
        for f, (family, options) in enumerate(self._each_feature(len(names))):
            present = [x[:, f] for x in material if not np.isnan(x[:, f]).all()]
            with concerning(names[f]):
                if not present:
                    raise InputError("every value is missing")
                for values in present:
                    family.check_values(values)
                least = 0.0 if least_sd is None else np.broadcast_to(least_sd, len(names))[f]
                if flat := least and np.nanstd(values := np.hstack(present)) < least:
                    present = [np.nanmean(values) + np.array([-least, least])]
                order = options["order"]
                prior.append(
                    family.estimate_prior(present, order=order, lagged=lagged and not flat)
                )
        listener = object.__new__(type(self))  # as `replace` would check every setting again
        vars(listener).update(vars(self), prior=prior)
        vars(listener).pop("families", None)
        vars(listener)["prior"] = tuple(family.prior for family in listener.families)
        return listener

    def listen(
        self,
        x: Steps | ArrayLike,
        *,
        features: Sequence[str] | None = None,
        groups: ArrayLike | None = None,
        extras: Collection[str] = (),
        grid: ArrayLike | None = None,
        threshold: float | None = None,
        changepoint_rule: str = "lasting",
        jobs: int | None = None,
    ) -> xr.Dataset:
        """Hear a sequence.

        Parameters
        ----------
        x
            `Steps`, (time,) or (time, feature). NaN is missing, and a step that has nothing else is
            a silence.
        features
            The features' names. A DataFrame supplies its own.
        groups
            A label for each step, such as its trial. The listener starts afresh in each group.
        extras
            Any of "beliefs", "expected_context", "density", "entropy" and "belief_change_kl".
        grid
            Where to take the density: (value,) or (feature, value). By default it spans the input.
        threshold, changepoint_rule
            With a threshold on the change probability, the result has ``change_detected`` and
            ``changepoint``; see `forehear.drex.changepoint`.
        jobs
            How many threads share the groups out; by default, one for each core.

        Returns
        -------
        xarray.Dataset
            ``input``, ``surprisal`` and ``predicted`` (time, feature); ``joint_surprisal``,
            ``change_probability`` and ``belief_change`` (time); ``final_beliefs``; and the extras.
            Its ``settings`` attribute holds this listener with the prior that was used.
        """
        steps, extras = as_steps(x, features, groups), self.checked_extras(extras)
        values, names = steps.values, steps.names
        check_choice("changepoint_rule", changepoint_rule, RULES)
        listener = self
        if not self.prior:
            listener = self.with_prior_from(
                steps.split() if self.learns_order else [steps], features=names
            )
        hazard = listener._hazard_for(len(steps))
        listener.check(steps)

        shared = {}
        if "density" in extras or grid is not None:
            extras, shared["grid"] = [*extras, "density"], listener._grid(grid, values)
        order, ends = steps.in_order
        starts = np.concatenate([[0], ends[:-1]])
        if steps.groups is not None:
            values, hazard = values[order], hazard[order] if len(hazard) > 1 else hazard
        heard = np.add.reduceat(~np.isnan(values).all(axis=1), starts, dtype=np.int64)
        longest = 1 + int(heard.max())
        memories = for_each("memory", self.memory, len(names))
        limits = [self.capacity if memory == AUTO else memory for memory in memories]
        contexts = max(min(longest, limit or longest) for limit in limits)
        self._check_size(len(steps), contexts, extras, shared.get("grid"))

        def hear(batch: slice) -> dict[str, Floats]:
            rows = slice(starts[batch.start], ends[batch.stop - 1])
            return result.run(
                partial(listener._filter, names),
                values[rows],
                hazard[rows] if len(hazard) > 1 else hazard,
                (ends[batch] - starts[batch]).tolist(),
                extras=extras,
                grid=shared.get("grid"),
                contexts=contexts,
            )

        runs = list(parallel_map(hear, _batches(starts, contexts), jobs=jobs))
        if self.integration == "late":  # each feature's hypotheses age only when it is heard
            heard = np.add.reduceat(~np.isnan(values), starts, dtype=np.int64).max(axis=1)
        youngest_first = np.concatenate([run.pop("final_beliefs") for run in runs])
        final = result.oldest_first(youngest_first[:, : heard.max() + 1], heard)
        shared["final_beliefs"] = final if steps.groups is not None else final[0]
        of = "probability" if self.family == "poisson" else "density"
        dataset = listener.as_result(steps, runs, surprisal_of=of, **shared)
        if "beliefs" in extras:
            dataset = dataset.assign_coords(context=np.arange(contexts))
        return with_decision(dataset, threshold, changepoint_rule)

    def listen_all(
        self, sequences: Iterable[ArrayLike], *, jobs: int | None = None, **options: Any
    ) -> list[xr.Dataset]:
        """Hear each of several sequences afresh, under one prior.

        A default prior is pooled over all of them, so that the results can be compared.

        Parameters
        ----------
        sequences
            A list of arrays, each (time,) or (time, feature).
        jobs
            How many threads to use; by default, one for each core.
        **options
            Any that `listen` takes.

        Returns
        -------
        list of xarray.Dataset
            The result of `listen` for each sequence.
        """
        material = as_sequences(sequences)
        listener = self if self.prior else self.with_prior_from(material)
        return list(parallel_map(lambda x: listener.listen(x, **options), material, jobs=jobs))

    def stream(self, *, features: Sequence[str] | None = None) -> Stream:
        """Start to hear live, one step at a time.

        The listener needs a prior, since there is no input to estimate one from.

        Parameters
        ----------
        features
            The features' names.

        Returns
        -------
        Stream
            The listener before its first step. Call its ``step`` with each value.
        """
        if self.prior is None:
            raise InputError(f"with no input in advance, a prior is needed; {HOW_TO_GIVE_A_PRIOR}")
        hazard = self.hazard if isinstance(self.hazard, float) else np.array(self.hazard)
        return Stream(self._filter(_names(features, len(self.prior))), hazard)

    def sample(self, n: int, *, rng: Seed = None, within_sds: float | None = 4.0) -> Floats:
        """Imagine a sequence, by drawing each step from the prediction given those before.

        Parameters
        ----------
        n
            How many steps to draw. The listener needs a prior.
        rng
            A seed or a NumPy generator.
        within_sds
            A value that lies further than this many of the prior's SDs from its mean is drawn
            again. (For a Gaussian, the SD is the square root of its scatter.) A young hypothesis
            knows little about the variance, so without a limit (None) a sample soon runs away.

        Returns
        -------
        numpy.ndarray
            (n,) for one feature, and (n, feature) for several.

        Examples
        --------
        >>> DREX().with_prior(60, variance=9).sample(20, rng=1).shape
        (20,)
        """
        stream, rng = self.stream(), generator(rng)
        limit = np.inf if within_sds is None else check_number("within_sds", within_sds, 0.1)
        drawn = np.empty((check_integer("n", n, 1), len(self.families)))
        with concerning("the sample ran away (a prior with a higher count has lighter tails)"):
            for step in drawn:
                step[:] = stream.draw(rng, within_sds=limit)
                stream.step(step)
        return drawn[:, 0] if drawn.shape[1] == 1 else drawn

    def check(self, steps: Steps) -> None:
        """Refuse steps that have the wrong number of features, or a value outside their range."""
        names = steps.names
        if self.prior and len(names) != len(self.prior):
            raise InputError(
                f"the prior is for {len(self.prior)} feature(s), but the input has {len(names)}"
            )
        for f, (family, _) in enumerate(self._each_feature(len(names))):
            with concerning(names[f]):
                family.check_values(steps.values[:, f])

    def _each_feature(self, count: int) -> list[tuple[type[Family], dict[str, Any]]]:
        """List each feature's family, and the arguments for it apart from the prior."""
        each = []
        for f, name in enumerate(for_each("family", self.family, count)):
            mixture = self.mixture if name == "mixture" and self.mixture else {}
            options = {"order": self.order, "noise": self.noise, **mixture}
            options = {key: for_each(key, value, count)[f] for key, value in options.items()}
            each.append((family_named(name), options))
        return each

    @cached_property
    def families(self) -> list[Family]:
        """Each feature's family, with its prior and noise. A prior is needed."""
        priors = checks.checked_prior_list(self.prior)
        pairs = zip(priors, self._each_feature(len(priors)), strict=True)
        return [family(prior, **options) for prior, (family, options) in pairs]

    def _filter(self, names: Sequence[str], watch: Watch | None = None) -> Filter | LateFilter:
        families = dict(zip(names, self.families, strict=True))
        memories = for_each("memory", self.memory, len(names))

        def limited(families: dict[str, Family], memory: Any, **options: Any) -> Filter:
            limits = {"memory": None, "capacity": self.capacity} if memory == AUTO else {}
            options |= {"memory": memory, "primed": self.first_lags == "first", **limits}
            return Filter(families, max_hypotheses=self.max_hypotheses, **options)

        if self.operator is None:
            return limited(families, memories[0], watch=watch)
        if len(names) < 2 or (self.operator == "wavg" and len(names) > 2):
            least = "exactly" if self.operator == "wavg" else "at least"
            raise InputError(f"the operator {self.operator} needs {least} two features")
        operator = Operator(self.operator, 0.5 if self.weight is None else self.weight)
        if self.integration == "early":
            return limited(families, memories[0], early=operator, watch=watch)
        parts = [
            limited({name: family}, memories[f], watch=watch and watch.of_feature(f))
            for f, (name, family) in enumerate(families.items())
        ]
        return LateFilter(parts, operator)

    def _hazard_for(self, steps: int) -> Floats:
        if isinstance(self.hazard, tuple) and len(self.hazard) != steps:
            raise InputError(
                f"hazard has {len(self.hazard)} values for {steps} steps; give one, or one for each"
            )
        return np.array(self.hazard, dtype=np.float64, ndmin=1)

    def _grid(self, grid: ArrayLike | None, x: Floats) -> Floats:
        if grid is None:
            return stack_padded(self.stream().grid(x, _GRID_POINTS))
        values = np.array(grid, dtype=np.float64, ndmin=2)
        if values.ndim > 2 or len(values) not in (1, x.shape[1]):
            raise InputError(f"grid must be (value,) or ({x.shape[1]}, value); got {values.shape}")
        return np.broadcast_to(values, (x.shape[1], values.shape[1])).copy()

    def _check_size(
        self, steps: int, contexts: int, extras: Collection[str], grid: Floats | None
    ) -> None:
        held = min(contexts, self.max_hypotheses or contexts) if self.memory is None else contexts
        if steps * held > _MOST_WORK:
            raise InputError(
                f"{steps:,} steps with up to {held:,} hypotheses would take hours; "
                f"set memory to at most {_MOST_WORK // steps:,}"
            )
        widths = {"beliefs": contexts, "density": 0 if grid is None else grid.size}
        for name, width in widths.items():
            if name in extras and steps * width > _MOST_CELLS:
                remedy = "a smaller memory" if name == "beliefs" else "a smaller grid"
                raise InputError(
                    f"{name} would hold {steps:,} by {width:,} numbers, over the limit of "
                    f"{_MOST_CELLS:,}; use {remedy} or a shorter input"
                )


def _batches(starts: Ints, contexts: int) -> list[slice]:
    """Share out the groups, which begin at these steps, in batches that are each worth a thread."""
    if len(starts) == 1:
        return [slice(0, 1)]
    firsts = np.unique(starts * contexts // _WORTH_A_THREAD, return_index=True)[1]
    return [slice(*pair) for pair in pairwise([*firsts, len(starts)])]


def _names(features: Sequence[str] | None, count: int) -> list[str]:
    return [feature.name for feature in as_features(features, count)]
