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
    """What the additive estimators share: fitting the terms, and reading them afterwards."""

    terms: Sequence[Term] | None
    constant: bool
    posterior: str
    learn: bool

    def latent(self, X: Any, terms: str | Sequence[str] | None = None) -> tuple[Floats, Floats]:
        """Compute the posterior of the sum of the terms, before any link function.

        Parameters
        ----------
        X : DataFrame or (row, column)
            The inputs, with the columns that `fit` was given.
        terms
            The names of the terms to add up. By default, all are.

        Returns
        -------
        mean, sd : (row,)
            The posterior mean and standard deviation.
        """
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
        """Tabulate the posterior of one term, with a credible band.

        Parameters
        ----------
        term
            The term's name, which is a key of ``kernels_``.
        at : (point,) or (point, input)
            Where to evaluate a smooth term. By default, it is across the range of the data.
        centred
            Whether a smooth term is shifted to average 0 over the data. Otherwise its level is
            shared with the constant, which widens the band.
        level
            The probability within the band.

        Returns
        -------
        DataFrame
            The inputs, with the ``mean``, the ``sd`` and the band from ``low`` to ``high``. For a
            term that is not smooth, the rows are its coefficients.
        """
        check_is_fitted(self)
        n, posterior = self._position(term), self._solution.posterior
        chosen = self._terms[n]
        basis = self._bases[n]
        prior = posterior.priors[n]
        w = posterior.weights[n]
        if isinstance(chosen, Smooth):
            x = basis.knots if at is None else np.reshape(at, (-1, len(chosen.columns)))
            if not np.isfinite(x).all():
                raise InputError("a curve is taken at finite inputs")
            table = pd.DataFrame(x, columns=pd.Index(chosen.columns))
            features, residual = self._smooth(n, x)
            if centred and chosen.times is None:
                features = features - self._usage[n] @ prior.features
        else:
            labels = {chosen.group: basis.groups} if isinstance(chosen, Slopes) else {}
            table = pd.DataFrame(labels, range(len(basis.knots)))
            features, residual = prior.features, np.zeros(len(table))
        mean = features @ posterior.mean[w] + self._level * (chosen == Linear())
        sd = np.sqrt(np.sum(features @ posterior.covariance[w, w] * features, axis=1) + residual)
        half = sd * ndtri((1 + check_number("level", level, 0, 0.9999)) / 2)
        return table.assign(mean=mean, sd=sd, low=mean - half, high=mean + half)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, data: pd.DataFrame, y: Floats, likelihood: Likelihood, variance: float) -> Self:
        """Fit the terms, where ``variance`` is the size to expect of the signal."""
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
        """Give a term's value at each row in terms of its weights, and the variance they miss."""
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
        A list of `Smooth`, `Linear`, `Slopes` and `Offsets`. By default, each column has a smooth
        term.
    likelihood
        "gaussian"; "poisson" for counts; or "probit" or "logit" for a y from 0 to 1.
    noise
        The Gaussian's variance. By default it is learned; either way it is ``noise_`` after a fit.
    constant
        Whether to add a constant term.
    posterior
        "joint" keeps the covariance between terms. "factorised" is that of Adam (2018), whose
        bands are too narrow where terms are correlated.
    learn
        Whether to learn the kernels' hyperparameters, from where they start to the nearest best.

    Attributes
    ----------
    bound_
        After fitting, the variational bound on the log evidence, in nats.
    kernels_
        After fitting, each term's kernel, by the term's name.

    References
    ----------
    Adam (2018), section 2.4.2.

    Examples
    --------
    >>> data = pd.DataFrame({"x": np.linspace(0, 6, 100)})
    >>> y = np.sin(data.x) + np.random.default_rng(0).normal(0, 0.1, 100)
    >>> model = AdditiveRegressor([Smooth("x")]).fit(data, y)
    >>> model.predict(pd.DataFrame({"x": [np.pi / 2]})).round(1).tolist()
    [1.0]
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
        """Infer the terms, and learn their kernels' hyperparameters.

        Parameters
        ----------
        X : DataFrame or (row, column)
            The inputs. An array's columns are named 0, 1 and so on.
        y : (row,)
            The measurements, counts or proportions.

        Returns
        -------
        AdditiveRegressor
            This estimator, fitted.
        """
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
        """Predict the expected value of y. `latent` gives the uncertainty.

        Parameters
        ----------
        X : DataFrame or (row, column)
            The inputs, with the columns that `fit` was given.

        Returns
        -------
        (row,)
            The mean of y under the posterior.
        """
        return self._predicted(X)


class AdditiveClassifier(ClassifierMixin, _Additive):  # type: ignore[misc]
    """A sum of Gaussian processes, for two classes such as a listener's yes and no.

    Parameters
    ----------
    terms, constant, posterior, learn
        These are as for `AdditiveRegressor`.
    link
        "probit" or "logit".
    lapse
        The share of the answers that are guesses, up to 0.9.

    Attributes
    ----------
    classes_
        After fitting, the two labels in sorted order. The terms add up in favour of the second.
    bound_, kernels_
        After fitting, these are as for `AdditiveRegressor`.

    References
    ----------
    Adam (2018), sections 2.4.2 and 5.4.

    Examples
    --------
    >>> data = pd.DataFrame({"x": np.linspace(-3, 3, 200)})
    >>> says_yes = data.x > np.random.default_rng(0).normal(size=200)
    >>> model = AdditiveClassifier([Linear("x")]).fit(data, says_yes)
    >>> model.predict(pd.DataFrame({"x": [-2, 2]})).tolist()
    [False, True]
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
        """Infer the terms, and learn their kernels' hyperparameters.

        Parameters
        ----------
        X : DataFrame or (row, column)
            The inputs. An array's columns are named 0, 1 and so on.
        y : (row,)
            The labels, of which there must be exactly two kinds.

        Returns
        -------
        AdditiveClassifier
            This estimator, fitted.
        """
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
        """Predict the probability of each class, averaged over the posterior.

        Parameters
        ----------
        X : DataFrame or (row, column)
            The inputs, with the columns that `fit` was given.

        Returns
        -------
        (row, 2)
            The probabilities, guesses included, in the order of ``classes_``.
        """
        p = self._predicted(X)
        return np.column_stack([1 - p, p])

    def predict(self, X: Any) -> Any:
        """Predict the likelier class.

        Parameters
        ----------
        X : DataFrame or (row, column)
            The inputs, with the columns that `fit` was given.

        Returns
        -------
        (row,)
            One of ``classes_`` for each row.
        """
        is_second = self._predicted(X) > 0.5
        return self.classes_[is_second.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
