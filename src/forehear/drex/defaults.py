"""What D-REX assumes before an input starts: its defaults, its resolution and its prior."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.listener import Prepared, Setup
from forehear.core.steps import Feature
from forehear.core.units import is_frequency

from .checks import for_each

if TYPE_CHECKING:
    from .listener import DREX

ALWAYS_SAVED = {"family", "order", "hazard", "memory", "max_hypotheses", "noise", "prior"}
_FRAME_CAPACITY = 256  # frames are many, and their contexts are short


def suited_to(
    features: Sequence[Feature], given: Mapping[str, Any], *, decides: bool = False
) -> dict[str, Any]:
    """Complete the settings that were ``given`` with the defaults for these features."""
    families = ["poisson" if feature.kind == "counts" else "gaussian" for feature in features]
    settings: dict[str, Any] = {"family": families if "poisson" in families else "gaussian"}
    are_frames = any(feature.usual for feature in features)
    if are_frames:
        settings["capacity"] = _FRAME_CAPACITY
    if are_frames and given.get("prior_kind", "plain") == "plain" and not given.get("prior"):
        settings["first_lags"] = "first"  # or a steady sound would be heard to change as it starts
        # At order 2 a step in level is one outlier, after which each frame predicts the next again.
        # The other features keep that order, or every note of a melody would be a change.
        orders = [1 if feature.is_level and not feature.band_hz else None for feature in features]
        if decides and any(orders):
            settings["order"] = orders
    # With shared beliefs, a new context must learn every feature afresh from the wide fixed prior,
    # so a steady feature would hide a change in another.
    has_bands = any(feature.band_hz for feature in features)
    is_whole = given.keys() >= ALWAYS_SAVED - {"prior"}  # then its integration is the product
    if not is_whole and (has_bands or (decides and are_frames and len(features) > 1)):
        settings["integration"] = "late"
    return settings | dict(given)


def with_prior_and_noise(listener: "DREX", setup: Setup, *, has_noise: bool) -> Prepared:
    """Give the listener any prior and noise that it lacks, and record where the prior is from.

    A feature's resolution is its noise, and the least SD of its prior. Without the first, a long
    steady stretch would sharpen the prediction until an inaudible difference was a surprise.
    """
    features, (source, material) = setup.steps.features, _material(listener, setup)
    least_sds, noise, notices = [], [], []
    families = for_each("family", listener.family, len(features))
    for feature, family, x in zip(features, families, np.vstack(material).T, strict=True):
        present = x[~np.isnan(x)]
        typical = abs(float(np.median(present))) if len(present) else 1.0
        sd = 0.0 if family == "poisson" else feature.least_sd
        if feature.scale == "linear" and is_frequency(feature.name):
            sd = typical * (2 ** (sd / 12) - 1)
        least_sds.append(sd)
        relative = sd / typical if family == "lognormal" and typical else sd
        noise.append(relative if feature.resolution else 0.0)
        if not listener.prior and len(present) and present.std() < sd:
            notices.append(f"{feature.name} barely varies, so its prior has an SD of {sd:.3g}")
    if not has_noise:
        listener = replace(listener, noise=noise)
    if listener.prior:
        prior = _louder(listener.prior, features, setup.louder_db)  # type: ignore[arg-type]
        return Prepared(replace(listener, prior=prior), record={"prior_origin": "model"})
    listener = listener.with_prior_from(material, features=setup.steps.names, least_sd=least_sds)
    return Prepared(listener, notices, {"prior_origin": source})


def _material(listener: "DREX", setup: Setup) -> tuple[str, list[Floats]]:
    """Name the source of the prior, and list its sequences."""
    if setup.exposure:
        return "prior_from", [part.values for steps in setup.exposure for part in steps.split()]
    usual = [feature.usual for feature in setup.steps.features]
    if any(usual) and listener.prior_kind == "plain":
        longest = max(map(len, usual))
        return "fixed", [np.transpose([[*x, *[np.nan] * (longest - len(x))] for x in usual])]
    return "input", [part.values for part in setup.steps.split()]


def _louder(
    prior: Sequence[Mapping[str, Any]], features: Sequence[Feature], by_db: float
) -> list[Mapping[str, Any]]:
    """Move a fixed prior that was saved with one sound to another, which is this much louder."""
    return [
        {k: np.add(v, by_db * feature.is_level) if "mean" in k else v for k, v in part.items()}
        for feature, part in zip(features, prior, strict=True)
    ]
