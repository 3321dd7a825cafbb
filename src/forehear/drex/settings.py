"""The declarations of D-REX's settings, apart from its code so that ``expect --help`` is quick."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from forehear.core.settings import About, Settings

AUTO: Literal["auto"] = "auto"  # the memory of a listener who is given none
PRIOR_KINDS = ("plain", "lagged")
STAGES = ("product", "early", "late")
OPERATORS = ("min", "max", "avg", "wavg")

Memory = int | Literal["auto"] | None
_INTEGRATION = "How features combine. A sound's bands, or a threshold on a sound, make it late."
_HEARING = ("expect", "simulate")  # in a fit, these are parameters, or parts of a model's name


@dataclass(frozen=True)
class DrexSettings(Settings):
    """The declarations of D-REX's settings, which `forehear.DREX` describes in full."""

    extras: ClassVar[tuple[str, ...]] = (
        *("beliefs", "expected_context", "density", "entropy", "belief_change_kl"),
    )

    family: Annotated[
        str | Sequence[str],
        About("gaussian, lognormal, mixture or poisson, which is the default for onsets."),
    ] = "gaussian"
    order: Annotated[
        int | Sequence[int | None] | None,
        About("How many values are modelled jointly (2): for all features, or for each."),
    ] = None
    hazard: Annotated[
        float | Iterable[float],
        About("The probability of a change after each step.", 0, 1, unit="P", per_step=True),
    ] = 0.01
    memory: Annotated[
        Memory | Sequence[Memory],
        About("Forget all but so many; auto forgets nothing.", 2, unit="steps", verbs=_HEARING),
    ] = AUTO
    max_hypotheses: Annotated[
        int | None, About("Prune the beliefs to this many.", 2, verbs=_HEARING)
    ] = None
    noise: Annotated[
        float | Sequence[float],
        About(
            "The SD of observation noise. In expect, a known feature has its resolution instead.",
            0,
            unit="unit heard",
            verbs=_HEARING,
        ),
    ] = 0.0
    prior: Sequence[Mapping[str, Any]] | Mapping[str, Any] | None = None
    mixture: Mapping[str, Any] | None = None
    integration: Annotated[str, About(_INTEGRATION, choices=STAGES, verbs=_HEARING)] = "product"
    operator: Annotated[
        str | None, About("For early or late integration (max).", choices=OPERATORS, verbs=_HEARING)
    ] = None
    weight: Annotated[
        float | None, About("For wavg, the first feature's weight.", 0, 1, verbs=_HEARING)
    ] = None
    capacity: Annotated[
        int, About("The most hypotheses that auto holds; 256 for a sound.", 16, verbs=_HEARING)
    ] = 2000
    first_lags: Annotated[
        str,
        About(
            "What stands before the first step; first for a sound.",
            choices=("missing", "first"),
            verbs=_HEARING,
        ),
    ] = "missing"
    prior_kind: Annotated[
        str,
        About("A lagged prior learns patterns too.", choices=PRIOR_KINDS, verbs=("expect",)),
    ] = "plain"
