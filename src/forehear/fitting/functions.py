"""A model that is made from a plain function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from forehear.core.errors import InputError
from forehear.core.settings import Free

from .model import Model, Values
from .parameters import Parameter
from .responses import Bernoulli, Response


@dataclass(frozen=True, kw_only=True, repr=False)
class FunctionModel(Model):
    function: Callable[[pd.DataFrame, Values], Response] = field(compare=False)
    version: str | None = None
    description: str = ""
    references: Sequence[str] = ()

    def __repr__(self) -> str:
        return f"<Model {self.name}({', '.join(p.name for p in self.parameters)})>"

    def predict(self, trials: pd.DataFrame, values: Values) -> Response:
        response = self.function(trials.reset_index(drop=True), values)
        if not isinstance(response, Response):
            raise InputError(
                f"{self.name} must return a Response, such as forehear.Bernoulli(p); "
                f"it returned a {type(response).__name__}"
            )
        if type(response) is Bernoulli and (shape := response.p.shape)[-1:] != (len(trials),):
            if shape[-1:] not in ((), (1,)):
                raise InputError(f"{self.name} gave p the shape {shape} for {len(trials)} trials")
            return Bernoulli(np.broadcast_to(response.p, (*shape[:-1], len(trials))))
        return response

    def cache_key(self) -> str | None:
        return self.version and repr((self.name, self.version, self.parameters))

    @property
    def methods(self) -> tuple[str, ...]:
        return (*super().methods, "laplace")


def model(
    predict: Callable[[pd.DataFrame, Values], Response],
    /,
    *,
    name: str | None = None,
    version: str | None = None,
    description: str = "",
    references: Sequence[str] = (),
    **free: Free,
) -> Model:
    """Make a model of your own, which `fit`, `simulate` and `recover` take in place of a task.

    Parameters
    ----------
    predict
        A function ``predict(trials, values)`` that returns a `Response`, such as a `Bernoulli`.
        ``trials`` is a DataFrame of one listener's trials in their order, or of everyone's if a
        parameter is shared. ``values`` maps each parameter's name to a number, or to an array with
        one for each trial if it differs among them. A function that also works on columns of shape
        (setting, 1), as most NumPy formulas do, is given those and fitted far faster.
    name
        What tables call the model. By default it is the function's name.
    version
        Any text that you change when you change ``predict``. With it, finished fits are reused.
    description, references
        For the methods in a fit's report: a phrase that completes "The model was", and the full
        reference of each work that it cites.
    **free
        A `Free` for each parameter. Up to four are fitted on a grid. More, or any that are not one
        for each listener, are fitted by the Laplace approximation.

    Returns
    -------
    Model
        The model.

    Examples
    --------
    >>> import forehear
    >>> from scipy.special import expit
    >>> def curve(trials, values):
    ...     return Bernoulli(expit(values["slope"] * (trials.x.to_numpy() - values["centre"])))
    >>> psychometric = model(curve, slope=Free(0.2, 20, scale="log"), centre=Free(-2, 2))
    >>> design = pd.DataFrame({"x": np.linspace(-2, 2, 2000)})
    >>> trials = forehear.simulate(psychometric, design, slope=4, centre=0.5, seed=0)
    >>> forehear.fit(psychometric, trials).listeners.centre.round(1).item()
    0.5
    """
    if not callable(predict):
        raise InputError(
            f"a model is made from a function predict(trials, values); got {predict!r}"
        )
    if not isinstance(description, str) or isinstance(references, Free):
        raise InputError("description and references are texts; give a parameter another name")
    return FunctionModel(
        name=name or getattr(predict, "__name__", "model").replace("<lambda>", "model"),
        parameters=tuple(Parameter.of(*pair) for pair in free.items()),
        function=predict,
        version=version,
        description=description,
        references=references,
    )
