"""What a listener assumes before an input starts: its defaults, its resolution and its prior."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from forehear.core.arrays import Floats
from forehear.drex import DREX
from forehear.drex.inputs import rows_by_group
from forehear.drex.settings import for_each
from forehear.features import Steps, usual_family
from forehear.features.known import is_level, least_sd, resolution, usual_values
from forehear.features.scales import as_heard
from forehear.io.tables import key

_FRAME_CAPACITY = 256  # frames are many, and their contexts are short


def default_settings(steps: Steps, *, plain_prior: bool, decides: bool) -> dict[str, Any]:
    """The listener's default settings for this kind of input."""
    settings: dict[str, Any] = {"family": [*map(usual_family, steps.values)]}
    if steps.framing:
        settings["capacity"] = _FRAME_CAPACITY
    if steps.framing and plain_prior:  # or a steady sound would be heard to change as it starts
        settings["first_lags"] = "first"
    # With shared beliefs, a new context must learn every feature afresh from the wide fixed prior,
    # so a steady feature would hide a change in another.
    if steps.band_centres_hz or (decides and steps.framing and len(steps.values) > 1):
        settings["integration"] = "late"
    return settings


def usual_sound(steps: Steps, scale: str) -> list[Floats]:
    """A sequence with the mean and SD of each feature's fixed prior, for frames of sound."""
    assert steps.framing
    options: dict[str, Any] = {
        "reference_db": steps.framing.reference_db,
        "step_s": steps.framing.clock.step_s,
        "bands": len(steps.band_centres_hz),
    }
    columns = [usual_values(name, **options) for name in steps.values]
    x = np.full((max(map(len, columns)), len(columns)), np.nan)
    for f, values in enumerate(columns):
        x[: len(values), f] = values
    return [as_heard(x, list(steps.values), scale)]


def louder(
    prior: Sequence[Mapping[str, Any]], features: Sequence[str], by_db: float
) -> list[Mapping[str, Any]]:
    """A fixed prior that was saved with one sound, for another whose reference level is higher."""
    return [
        {
            k: np.add(v, by_db) if k in ("mean", "means") and is_level(name) else v
            for k, v in own.items()
        }
        for name, own in zip(features, prior, strict=True)
    ]


def sequences_in(steps: Steps, scale: str) -> list[Floats]:
    """Each run of steps that one listener would hear without starting afresh."""
    x = as_heard(steps.matrix, list(steps.values), scale)
    if steps.framing:
        return [x[:: steps.framing.clock.phases]]
    return [x[rows] for rows in rows_by_group(steps.groups, len(x)).values()]


def prepared(
    settings: Mapping[str, Any],
    material: Sequence[Floats],
    features: Sequence[str],
    *,
    scale: str,
    kind: str,
) -> tuple[DREX, list[str]]:
    """The listener, with any prior and noise that ``settings`` lack, and notices about them.

    A feature's resolution is its noise, and the least SD of its prior. Without the first, a long
    steady stretch would sharpen the prediction until an inaudible difference was a surprise.
    """
    listener, values = DREX.from_dict(settings), np.vstack(material).T
    least_sds, noise, notices = [], [], []
    families = for_each("family", listener.family, len(features))
    for name, family, x in zip(features, families, values, strict=True):
        present = x[~np.isnan(x)]
        typical = abs(float(np.median(present))) if len(present) else 1.0
        sd = 0.0 if family == "poisson" else least_sd(name)
        if scale == "linear" and key(name).endswith("_hz"):
            sd = typical * (2 ** (sd / 12) - 1)
        least_sds.append(sd)
        own_noise = sd / typical if family == "lognormal" and typical else sd
        noise.append(own_noise if resolution(name) else 0.0)
        if not listener.prior and len(present) and present.std() < sd:
            notices.append(f"{name} barely varies, so its prior has an SD of {sd:.3g}")
    if "noise" not in settings:
        listener = replace(listener, noise=noise)
    if not listener.prior:
        options: dict[str, Any] = {"kind": kind, "features": features, "least_sd": least_sds}
        listener = listener.with_prior_from(material, **options)
    return listener, notices
