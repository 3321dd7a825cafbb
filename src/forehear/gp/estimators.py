"""Additive models as scikit-learn estimators."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d, validate_data

from forehear.core.arrays import Floats
from forehear.core.columns import column, names_in
from forehear.core.errors import InputError, check_choice, check_number, listing

from .inference import solve
from .likelihoods import Bernoulli, Gaussian, Likelihood, Poisson
from .terms import Linear, Slopes, Smooth, Term

_LINKS = ("probit", "logit")
_CHUNK = 20_000
_MOST_KNOTS = 6000


class _Additive(BaseEstimator):  # type: ignore[misc]
    """After fitting, ``bound_`` is the bound on the log evidence, and ``kernels_`` has each term's
    kernel by its name."""

    terms: Sequence[Term] | None
    constant: bool
    posterior: str
    learn: bool

    def latent(self, X: Any, terms: str | Sequence[str] | None = None) -> tuple[Floats, Floats]:
        """The posterior mean and SD of the sum of the terms so named (by default, all)."""
        data = self._table(X, reset=False)
        chosen = [*map(self._position, self.kernels_ if terms is None else names_in(terms))]
        mean = np.zeros(len(data))
        variance = np.zeros(len(data))
        posterior = self._solution.posterior
        for start in range(0, len(data), _CHUNK):
            rows = slice(start, start + _CHUNK)
            features = np.zeros((len(mean[rows]), len(posterior.mean)))
            for n in chosen:
                features[:, posterior.weights[n]], residual = self._features(n, data.iloc[rows])
                variance[rows] += residual
            mean[rows] = features @ posterior.mean
            variance[rows] += np.sum(features @ posterior.covariance * features, axis=1)
        return mean + self._level * (len(self._terms) - 1 in chosen), np.sqrt(variance)

    def curve(
        self, term: str, at: ArrayLike | None = None, *, centred: bool = True, level: float = 0.95
    ) -> pd.DataFrame:
        """A term's ``mean``, ``sd`` and band from ``low`` to ``high``.

        A smooth term is taken ``at`` some inputs (by default, across the data's range). It is
        ``centred`` to average 0 over the data, as its level is otherwise shared with the constant.
        Other terms give their coefficients.
        """
        check_is_fitted(self)
        n, posterior = self._position(term), self._solution.posterior
        own = self._terms[n]
        basis = self._bases[n]
        prior = posterior.priors[n]
        w = posterior.weights[n]
        if isinstance(own, Smooth):
            x = basis.knots if at is None else np.reshape(at, (-1, len(own.columns)))
            if not np.isfinite(x).all():
                raise InputError("a curve is taken at finite inputs")
            table = pd.DataFrame(x, columns=pd.Index(own.columns))
            features, residual = self._smooth(n, x)
            if centred and own.times is None:
                features = features - self._usage[n] @ prior.features
        else:
            labels = {own.group: basis.groups} if isinstance(own, Slopes) else {}
            table = pd.DataFrame(labels, range(len(basis.knots)))
            features, residual = prior.features, np.zeros(len(table))
        mean = features @ posterior.mean[w] + self._level * (own == Linear())
        sd = np.sqrt(np.sum(features @ posterior.covariance[w, w] * features, axis=1) + residual)
        half = sd * ndtri((1 + check_number("level", level, 0, 0.9999)) / 2)
        return table.assign(mean=mean, sd=sd, low=mean - half, high=mean + half)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, data: pd.DataFrame, y: Floats, likelihood: Likelihood, variance: float) -> Self:
        """``variance`` is the size to expect of the signal."""
        if len(y) != len(data) or len(y) < 2:
            raise InputError(
                f"2 or more rows are needed, each with a y; got {len(y)} for {len(data)} samples"
            )
        given = [Smooth(name) for name in data.columns] if self.terms is None else self.terms
        if not (isinstance(given, Sequence) and all(isinstance(term, Term) for term in given)):
            raise InputError(f"terms is a list of Smooth, Linear, Slopes or Offsets; got {given!r}")
        self._terms: list[Term] = [*given, *[Linear()] * bool(self.constant)]
        names = [term.name for term in self._terms]
        if not names or len(set(names)) < len(names):
            raise InputError(f"there must be terms, and no two alike; got {listing(names)}")
        # A large mean is set aside, or rounding would swamp the rest.
        is_centred = self.constant and isinstance(likelihood, Gaussian)
        self._level = float(np.mean(y)) if is_centred else 0.0
        bases, y = [term.basis(data, variance) for term in self._terms], y - self._level
        if sum(len(basis.knots) for basis in bases) > _MOST_KNOTS:
            raise InputError(f"the terms have over {_MOST_KNOTS:,} knots and groups in all")
        factorised = check_choice("posterior", self.posterior, ("joint", "factorised")) != "joint"
        self._solution = solve(bases, y, likelihood, factorised=factorised, learn=self.learn)
        usage = [
            np.bincount(b.places.ravel(), np.abs(b.weights).ravel(), len(b.knots)) for b in bases
        ]
        self._usage = [each / (each.sum() or 1) for each in usage]
        # The rows' taps are dropped, so that a fitted model does not grow with its data.
        self._bases = [
            replace(b, places=b.places[:0].copy(), weights=b.weights[:0].copy()) for b in bases
        ]
        self.kernels_ = {name: basis.kernel for name, basis in zip(names, bases, strict=True)}
        self.bound_, self.n_iter_ = self._solution.bound, self._solution.rounds
        return self

    def _predicted(self, X: Any) -> Floats:
        mean, sd = self.latent(X)
        return self._solution.likelihood.predicted(mean, sd**2)

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if not reset:
            check_is_fitted(self)
        if isinstance(X, pd.DataFrame):  # its groups may be text
            validate_data(self, X, reset=reset, skip_check_array=True)
            return X
        array = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
        return pd.DataFrame(array, columns=getattr(self, "feature_names_in_", None))

    def _position(self, name: str) -> int:
        return list(self.kernels_).index(check_choice("a term", name, self.kernels_))

    def _smooth(self, n: int, x: Floats) -> tuple[Floats, Floats]:
        basis = self._bases[n]
        whitener = self._solution.posterior.priors[n].whitener
        features = basis.kernel(x, basis.knots[basis.inducing]) @ whitener
        return features, np.maximum(basis.kernel.diag(x) - np.sum(features**2, axis=1), 0)

    def _features(self, n: int, data: pd.DataFrame) -> tuple[Floats, Floats]:
        """A term's value at each row, in terms of its weights; and the variance that they miss."""
        term, groups = self._terms[n], self._bases[n].groups
        if isinstance(term, Smooth):
            x, factor = term.read(data)
            features, residual = self._smooth(n, x)
        else:
            factor, known = term.factor(data), self._solution.posterior.priors[n].features
            codes = np.zeros(len(data), np.int64)
            if isinstance(term, Slopes) and groups is not None:
                codes = groups.get_indexer(pd.Index(column(data, term.group)))
            features = known[codes] * (codes >= 0)[:, None]
            residual = known[0, 0] ** 2 * (codes < 0)
        return features * factor[:, None], residual * factor**2


class AdditiveRegressor(RegressorMixin, _Additive):  # type: ignore[misc]
    """A sum of Gaussian processes, for measurements, counts or proportions.

    Parameters
    ----------
    terms
        Of `Smooth`, `Linear`, `Slopes` and `Offsets`. By default, a smooth term for each column.
    likelihood
        "gaussian"; "poisson" for counts; or "probit" or "logit" for a y from 0 to 1.
    noise
        The Gaussian's variance. By default it is learned; either way it is ``noise_`` after a fit.
    constant
        Whether to add a constant term.
    posterior
        "joint" keeps the covariance between terms. "factorised" is the thesis's, whose bands are
        too narrow where terms are correlated.
    learn
        Whether to learn the kernels' hyperparameters, from where they start to the nearest best.
    """

    def __init__(
        self,
        terms: Sequence[Term] | None = None,
        *,
        likelihood: str = "gaussian",
        noise: float | None = None,
        constant: bool = True,
        posterior: str = "joint",
        learn: bool = True,
    ) -> None:
        self.terms, self.likelihood, self.noise = terms, likelihood, noise
        self.constant, self.posterior, self.learn = constant, posterior, learn

    def fit(self, X: Any, y: ArrayLike) -> Self:
        data = self._table(X, reset=True)
        values = np.asarray(column_or_1d(y, warn=True), dtype=np.float64)
        kind = check_choice("likelihood", self.likelihood, ("gaussian", "poisson", *_LINKS))
        low, high = {"gaussian": (-np.inf, np.inf), "poisson": (0, np.inf)}.get(kind, (0, 1))
        if not (np.isfinite(values) & (values >= low) & (values <= high)).all():
            raise InputError(f"y must be from {low:g} to {high:g}, with no NaN or infinity")
        if kind != "gaussian":
            return self._fit(data, values, Poisson() if kind == "poisson" else Bernoulli(kind), 1.0)
        variance = float(np.var(values)) or 1.0
        noise = variance / 10 if self.noise is None else check_number("noise", self.noise, 1e-300)
        self._fit(data, values, Gaussian(noise, learned=self.noise is None), variance)
        self.noise_ = getattr(self._solution.likelihood, "variance", noise)
        return self

    def predict(self, X: Any) -> Floats:
        """The expected y. `latent` gives the uncertainty."""
        return self._predicted(X)


class AdditiveClassifier(ClassifierMixin, _Additive):  # type: ignore[misc]
    """A sum of Gaussian processes, for two classes.

    ``link`` is "probit" or "logit", and a share ``lapse`` of the answers are guesses. The other
    parameters are as for `AdditiveRegressor`.
    """

    def __init__(
        self,
        terms: Sequence[Term] | None = None,
        *,
        link: str = "probit",
        lapse: float = 0.0,
        constant: bool = True,
        posterior: str = "joint",
        learn: bool = True,
    ) -> None:
        self.terms, self.link, self.lapse = terms, link, lapse
        self.constant, self.posterior, self.learn = constant, posterior, learn

    def fit(self, X: Any, y: ArrayLike) -> Self:
        data, labels = self._table(X, reset=True), column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise InputError(
                f"Only binary classification is supported. y has {len(self.classes_)} class(es)"
            )
        link = check_choice("link", self.link, _LINKS)
        lapse = check_number("lapse", self.lapse, 0, 0.9)
        return self._fit(data, codes.astype(np.float64), Bernoulli(link, lapse), 1.0)

    def predict_proba(self, X: Any) -> Floats:
        p = self._predicted(X)
        return np.column_stack([1 - p, p])

    def predict(self, X: Any) -> Any:
        is_second = self._predicted(X) > 0.5
        return self.classes_[is_second.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
