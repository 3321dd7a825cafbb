"""The kernels of Adam (2018), section 2.2.2. As in scikit-learn, they combine by + and *."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice

ExponentiatedQuadratic = kernels.RBF
Laplacian = partial(kernels.Matern, nu=0.5)
Periodic = kernels.ExpSineSquared
Linear = kernels.DotProduct
Constant = kernels.ConstantKernel
Noise = kernels.WhiteKernel


class Harmonic(kernels.StationaryKernelMixin, kernels.Kernel):  # type: ignore[misc]
    """A periodic kernel of one input, with a given variance at each harmonic.

    At a lag tau, it is the sum over h = 1, 2, ... of ``weights[h - 1] * cos(2 pi h tau / period)``.

    Parameters
    ----------
    period
        The period, in the input's unit.
    weights
        The variance of each harmonic, from the fundamental up. These are not learned.
    period_bounds
        The (low, high) range within which the period is learned, or "fixed".

    References
    ----------
    Adam (2018), section 2.2.2.

    Examples
    --------
    >>> Harmonic(period=2, weights=(1.0, 0.5))(np.array([[0.0], [1.0]])).tolist()
    [[1.5, -0.5], [-0.5, 1.5]]
    """

    def __init__(
        self,
        period: float = 1.0,
        weights: Sequence[float] = (1.0,),
        period_bounds: Any = (1e-5, 1e5),
    ) -> None:
        self.period, self.weights, self.period_bounds = period, weights, period_bounds

    @property
    def hyperparameter_period(self) -> Any:
        """The declaration by which scikit-learn knows that the period can be learned."""
        return kernels.Hyperparameter("period", "numeric", self.period_bounds)

    def __call__(self, X: Floats, Y: Floats | None = None, eval_gradient: bool = False) -> Any:
        if np.shape(X)[1] != 1:
            raise InputError("a harmonic or cosine kernel takes one input")
        lags = np.subtract(X, np.transpose(X if Y is None else Y))
        angles = lags[..., None] * 2 * np.pi * np.arange(1, len(self.weights) + 1) / self.period
        values = np.cos(angles) @ self.weights
        if not eval_gradient:
            return values
        slopes = (angles * np.sin(angles) @ self.weights)[..., None]  # by the log of the period
        return values, slopes[..., :0] if self.hyperparameter_period.fixed else slopes

    def diag(self, X: Floats) -> Floats:
        return np.full(len(X), np.sum(self.weights))

    def __repr__(self) -> str:
        return f"Harmonic(period={self.period:.3g}, weights={self.weights})"


Cosine = partial(Harmonic, weights=(1.0,))

_SAVED = {
    kind.__name__: kind
    for kind in (
        *(kernels.Sum, kernels.Product, kernels.Matern, kernels.RationalQuadratic),
        *(ExponentiatedQuadratic, Periodic, Linear, Constant, Noise, Harmonic),
    )
}


def to_dict(kernel: Any) -> dict[str, Any]:
    """Describe a kernel in the types that JSON has.

    Parameters
    ----------
    kernel
        Any kernel of this module, or a sum or product of them.

    Returns
    -------
    dict
        The name of its class, as ``kind``, and its parameters.

    Examples
    --------
    >>> to_dict(Constant(2.0, "fixed"))
    {'kind': 'ConstantKernel', 'constant_value': 2.0, 'constant_value_bounds': 'fixed'}
    """
    return {"kind": check_choice("a kernel", type(kernel).__name__, _SAVED)} | {
        name: to_dict(value) if isinstance(value, kernels.Kernel) else np.asarray(value).tolist()
        for name, value in kernel.get_params(deep=False).items()
    }


def from_dict(saved: Mapping[str, Any]) -> Any:
    """Rebuild a kernel from what `to_dict` gave.

    Parameters
    ----------
    saved
        The kernel's ``kind`` and parameters.

    Returns
    -------
    kernel
        A scikit-learn kernel.

    Examples
    --------
    >>> from_dict(to_dict(ExponentiatedQuadratic(0.5)))
    RBF(length_scale=0.5)
    """
    settings = {k: from_dict(v) if isinstance(v, Mapping) else v for k, v in saved.items()}
    return _SAVED[check_choice("a kernel", settings.pop("kind"), _SAVED)](**settings)
