"""The choice of a method, and what the fit of one listener by one model holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from forehear.core.errors import InputError, check_choice, check_integer, listing

from .model import Model
from .population import Population
from .posterior import Draws


@dataclass(frozen=True)
class Method:
    """``name`` is one of a model's ``methods``, and ``map`` names two parameters to map over.

    With ``population``, listeners are fitted together. With ``draws``, the fits keep theirs.
    """

    name: str = "posterior"
    folds: int = 10
    map: Sequence[str] = ()
    population: bool = False
    draws: bool = False

    @property
    def keeps_draws(self) -> bool:
        return self.population or self.draws

    def check(self, models: Sequence[Model]) -> None:
        check_integer("folds", self.folds, 2, 1000)
        for model in models:
            check_choice("method", self.name, model.methods)
        if self.keeps_draws and self.name not in ("posterior", "laplace"):
            raise InputError(
                f"the method {self.name} has no posterior, which groups and checks need"
            )
        if self.map and not any(map(self.axes, models)):
            free = {p.name: None for model in models if self.uses_grid(model) for p in model.free}
            among = listing(free) or "but this one is not fitted on a grid"
            raise InputError(f"a map is over two free parameters of one model: {among}")

    def uses_grid(self, model: Model) -> bool:
        return model.has_grid and self.name != "laplace"

    def axes(self, model: Model) -> list[int]:
        """List the axes of the model's grid to be mapped, if it has both and they are free."""
        free = {p.name: axis for axis, p in enumerate(model.parameters) if not p.is_fixed}
        has_both = len(set(self.map) & set(free)) == len(self.map) == 2
        return [free[name] for name in self.map] if has_both and self.uses_grid(model) else []


@dataclass(frozen=True, kw_only=True)
class Fit:
    """One listener under one model. ``at_bound`` names the estimates at an end of their range.

    ``nats``, ``summary`` and ``shuffled`` are those of `HeldOut`, for each of the listener's
    trials. ``support`` says, for each fold, how well the model accounts for the other folds: by
    their log evidence, or for a method with no posterior, their log-likelihood.
    ``fold_draws`` are from the posterior given the other folds, until a ``population`` uses them.
    """

    values: dict[str, float]
    at_bound: list[str]
    nats: Sequence[float]
    summary: dict[str, Sequence[float]]
    shuffled: Sequence[float] | None
    support: Sequence[float]
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    log_evidence: float | None = None
    map: list[list[float]] | None = None
    draws: Draws | None = None
    fold_draws: Sequence[Draws] = ()
    population: Population | None = None
