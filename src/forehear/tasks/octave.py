"""Is an octave-ambiguous sound heard high or low? (Adam 2018, section 3.6)

Between flankers that lie halfway, a high target makes the contour rise and then fall, which is
response 1. The listener weighs the evidence for the two pitches in a noisy glimpse of the target.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, check_number
from forehear.fitting import Grid, Model, Parameter
from forehear.pitch.listener import RATE_HZ, PitchListener
from forehear.pitch.prior import coupled_sigma_ms
from forehear.stimuli import Octave as Paradigm

from .sheets import Sheet
from .simulated import WithLapses
from .task import GridTask

_MODELS = ("coupled", "uncoupled")
_STIMULUS = ["kappa", "sigma_ms", "f0_hz", "kind", "snr_db"]
_GLIMPSES, _GLIMPSE_SAMPLES = 32, 640
_OWN_NOISE = 0.1  # the listener's, as a variance beside the sound's 1
_MOST_STIMULI = 2000
_PARAMETERS = (
    Parameter("temperature", 0.5, 100, 40, "log", typical=(2, 20), limits=(1e-3, np.inf)),
    Parameter("bias", -60, 60, 120, typical=(-10, 10), limits=(-1e6, 1e6)),
    Parameter("lapse", 0, 0.3, 8, "sqrt", typical=(0.02, 0.02), limits=(0, 1)),
)


@lru_cache(maxsize=2 * _MOST_STIMULI)
def evidence_for_high(
    coupled: bool, kappa: float, sigma_ms: float, f0_hz: float, kind: str, snr_db: float
) -> Floats:
    """In nats, for each of some glimpses. Every stimulus has the same random phases and noise."""
    paradigm = Paradigm(
        kind=kind, f0_hz=f0_hz, flankers=False, tone_s=0.08, ramp_s=0, level_db=0, rate_hz=RATE_HZ
    )
    noise = _OWN_NOISE + 10 ** (-snr_db / 10)
    smoothness_ms = float(coupled_sigma_ms(250)) if coupled else 0.1
    listener = PitchListener(sigma_ms=smoothness_ms, noise_variance=noise, coupled=coupled)
    rng, nats = np.random.default_rng(0), []
    for seed in range(_GLIMPSES):
        trial = {"kappa": kappa, "sigma_ms": sigma_ms, "f0_hz": f0_hz, "sound_seed": seed}
        x = paradigm.render(trial).samples[rng.integers(_GLIMPSE_SAMPLES) :, 0][:_GLIMPSE_SAMPLES]
        x = x + np.sqrt(noise) * rng.standard_normal(len(x))
        nats.append(np.diff(listener.log_evidence(x, [f0_hz, 2 * f0_hz]))[0])
    return np.array(nats)


def _evidence(trials: pd.DataFrame, coupled: bool) -> Floats:
    """(trial, glimpse)"""
    return np.array(
        [evidence_for_high(coupled, *row) for row in trials[_STIMULUS].itertuples(index=False)]
    )


def _chance_of_high(evidence: Floats, temperature: Any, bias: Any) -> Floats:
    return np.asarray(expit((evidence + bias) / temperature).mean(axis=-1))


@dataclass(frozen=True)
class OctaveListener:
    """``temperature`` softens the decision, and ``bias`` favours the high pitch; both in nats."""

    coupled: bool = True
    temperature: float = 5.0
    bias: float = 0.0
    lapse: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.coupled, bool):
            raise InputError(f"coupled must be true or false; got {self.coupled!r}")
        for parameter in _PARAMETERS:
            check_number(parameter.name, getattr(self, parameter.name), *parameter.limits)

    def probability(self, trials: pd.DataFrame) -> Floats:
        sure = _chance_of_high(_evidence(trials, self.coupled), self.temperature, self.bias)
        return self.lapse / 2 + (1 - self.lapse) * sure

    def to_dict(self) -> dict[str, Any]:
        return {"model": asdict(self)}


@dataclass(frozen=True, kw_only=True)
class OctaveModel(Model):
    coupled: bool

    def grid(self, stimuli: pd.DataFrame) -> Grid:
        evidence, (temperatures, biases, _) = _evidence(stimuli, self.coupled), self.parameters
        sure = [
            _chance_of_high(evidence, t, biases.values[:, None, None]) for t in temperatures.values
        ]
        return WithLapses(self, np.vstack(sure), 0.5)

    def listener(self, values: Mapping[str, float]) -> OctaveListener:
        return OctaveListener(self.coupled, **values)


@dataclass(frozen=True, kw_only=True)
class Octave(GridTask):
    """Response 1 is that the target was heard at the higher octave."""

    name = "octave"
    parameters = ("coupled", *(parameter.name for parameter in _PARAMETERS))

    @property
    def columns(self) -> list[str]:
        return [*_STIMULUS, "ratio", "brightness"]

    def like(self, saved: Mapping[str, Any]) -> Self:
        for name in saved.get("model", {}):
            check_choice("each setting of this task's model", name, self.parameters)
        return self

    def stimulus_columns(self, sheet: Sheet) -> Sequence[str]:
        return ["ratio" if sheet.has("ratio") and not sheet.has("kappa") else "kappa"]

    def read(self, sheet: Sheet) -> pd.DataFrame:
        usual = Paradigm()
        if self.stimulus_columns(sheet) == ["ratio"]:
            kappa = 1 / sheet.within("ratio", 1, 1e6)
        else:
            kappa = sheet.within("kappa", 0, 1)
        if sheet.has("brightness") and not sheet.has("sigma_ms"):
            sigma_ms = np.array(
                [
                    getattr(usual, f"{name}_ms")
                    for name in sheet.among("brightness", usual.brightnesses)
                ]
            )
        else:
            sigma_ms = sheet.within("sigma_ms", 0, 1)
        trials = pd.DataFrame({"kappa": kappa, "sigma_ms": sigma_ms}).assign(
            f0_hz=sheet.within("f0_hz", 50, 1000) if sheet.has("f0_hz") else usual.f0_hz,
            kind=sheet.among("kind", ("random-phase", "clicks"))
            if sheet.has("kind")
            else usual.kind,
            snr_db=sheet.within("snr_db", -30, np.inf, missing=np.inf)
            if sheet.has("snr_db")
            else np.inf,
        )
        trials["stimulus_key"] = list(map(repr, trials.itertuples(index=False, name=None)))
        if trials.stimulus_key.nunique() > _MOST_STIMULI:
            raise InputError(
                f"there are over {_MOST_STIMULI:,} different stimuli; round their values"
            )
        return trials

    def listener(
        self, trials: pd.DataFrame, saved: Mapping[str, Any], given: Mapping[str, Any]
    ) -> OctaveListener:
        return OctaveListener(**{**saved.get("model", {}), **given})

    def _models(self, trials: pd.DataFrame, name: str | None) -> list[Model]:
        names = _MODELS if name in (None, "all") else [check_choice("a model", name, _MODELS)]
        return [
            OctaveModel(name=each, parameters=_PARAMETERS, coupled=each == "coupled")
            for each in names
        ]
