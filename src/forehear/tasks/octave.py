"""Is an octave-ambiguous sound heard high or low? (Adam 2018, section 3.6)

Between flankers that lie halfway, a high target makes the contour rise and then fall, which is
response 1. The listener weighs the evidence for the two pitches in a noisy glimpse of the target.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.settings import About, Free, Lapse, Settings
from forehear.fitting.grid import Grid, distinct
from forehear.fitting.model import Model
from forehear.fitting.parameters import parameters_of
from forehear.fitting.responses import Bernoulli
from forehear.pitch.listener import RATE_HZ, PitchListener
from forehear.pitch.prior import coupled_sigma_ms
from forehear.stimuli import Octave as Paradigm

from .observers import ADAM_2018, LapsingGrid, ObserverModel, ObserverTask
from .tables import TrialTable

_STIMULUS = ["kappa", "sigma_ms", "f0_hz", "kind", "snr_db"]
_GLIMPSES, _GLIMPSE_SAMPLES = 32, 640
_INTERNAL_NOISE = 0.1  # the listener's, as a variance beside the sound's 1
_MOST_STIMULI = 2000


@lru_cache(maxsize=2 * _MOST_STIMULI)
def evidence_for_high(
    coupled: bool, kappa: float, sigma_ms: float, f0_hz: float, kind: str, snr_db: float
) -> Floats:
    """Give the evidence in nats for each of some glimpses, with the same noise in any stimulus."""
    paradigm = Paradigm(
        kind=kind, f0_hz=f0_hz, flankers=False, tone_s=0.08, ramp_s=0, level_db=0, rate_hz=RATE_HZ
    )
    noise = _INTERNAL_NOISE + 10 ** (-snr_db / 10)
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
    """Give the evidence for the high pitch: (trial, glimpse)."""
    return np.array(
        [evidence_for_high(coupled, *row) for row in trials[_STIMULUS].itertuples(index=False)]
    )


def _p_high(evidence: Floats, temperature: Any, bias: Any) -> Floats:
    return np.asarray(expit((evidence + bias) / temperature).mean(axis=-1))


@dataclass(frozen=True)
class OctaveListener(Settings):
    """The pitch listener, with a rule for choosing between the two octaves."""

    kind: ClassVar[str] = "octave"

    coupled: Annotated[
        bool, About("Expect higher pitches to be brighter.", flag="coupled/--uncoupled")
    ] = True
    temperature: Annotated[
        float,
        About("Softens the decision.", 1e-3, unit="nats"),
        Free(0.5, 100, scale="log", cells=40, typical=(2, 20)),
    ] = 5.0
    bias: Annotated[
        float,
        About("Favours the high pitch.", -1e6, 1e6, unit="nats"),
        Free(-60, 60, cells=120, typical=(-10, 10)),
    ] = 0.0
    lapse: Annotated[Lapse, Free(0, 0.3, scale="sqrt", cells=8, typical=(0.02, 0.02))] = 0.0


@dataclass(frozen=True, kw_only=True)
class OctaveModel(ObserverModel):
    observer: OctaveListener

    def grid(self, trials: pd.DataFrame) -> Grid:
        stimuli, (temperatures, biases, _) = distinct(trials), self.parameters
        evidence = _evidence(stimuli, self.observer.coupled)
        p = [_p_high(evidence, t, biases.values[:, None, None]) for t in temperatures.values]
        return LapsingGrid(self, stimuli, np.vstack(p))


@dataclass(frozen=True, kw_only=True)
class Octave(ObserverTask):
    """Is an octave-ambiguous sound heard high or low? Response 1 is high."""

    name = "octave"
    description = "Listeners judged whether an octave-ambiguous sound was high or low."
    observer = OctaveListener

    @property
    def columns(self) -> list[str]:
        return [*_STIMULUS, "ratio", "brightness"]

    def stimulus_columns(self, table: TrialTable) -> Sequence[str]:
        return ["ratio" if table.has("ratio") and not table.has("kappa") else "kappa"]

    def read(self, table: TrialTable) -> pd.DataFrame:
        usual = Paradigm()
        if self.stimulus_columns(table) == ["ratio"]:
            kappa = 1 / table.within("ratio", 1, 1e6)
        else:
            kappa = table.within("kappa", 0, 1)
        if table.has("brightness") and not table.has("sigma_ms"):
            sigma_ms = np.array(
                [
                    getattr(usual, f"{name}_ms")
                    for name in table.among("brightness", usual.brightnesses)
                ]
            )
        else:
            sigma_ms = table.within("sigma_ms", 0, 1)
        trials = pd.DataFrame({"kappa": kappa, "sigma_ms": sigma_ms}).assign(
            f0_hz=table.within("f0_hz", 50, 1000) if table.has("f0_hz") else usual.f0_hz,
            kind=table.among("kind", ("random-phase", "clicks"))
            if table.has("kind")
            else usual.kind,
            snr_db=table.within("snr_db", -30, np.inf, missing=np.inf)
            if table.has("snr_db")
            else np.inf,
        )
        trials["stimulus_key"] = list(map(repr, trials.itertuples(index=False, name=None)))
        if trials.stimulus_key.nunique() > _MOST_STIMULI:
            raise InputError(
                f"there are over {_MOST_STIMULI:,} different stimuli; round their values"
            )
        return trials

    def respond(self, observer: OctaveListener, trials: pd.DataFrame) -> Bernoulli:
        p = _p_high(_evidence(trials, observer.coupled), observer.temperature, observer.bias)
        return Bernoulli(p, lapse=observer.lapse)

    def models(self, trials: pd.DataFrame) -> Mapping[str, Model]:
        observer = self.observer_for(trials)
        return {
            name: OctaveModel(
                name=name,
                description="the Bayesian pitch listener of Adam (2018), which weighs the evidence "
                f"for the two pitches in a noisy glimpse, {'with' if coupled else 'without'} "
                "the expectation that higher pitches are brighter",
                references=[ADAM_2018],
                parameters=parameters_of(observer, fixed=self.settings),
                observer=replace(observer, coupled=coupled),
                respond=self.respond,
            )
            for name, coupled in {"coupled": True, "uncoupled": False}.items()
            if self.settings.get("coupled", coupled) == coupled
        }
