"""Stimuli for experiments.

A paradigm's *design* is a table of trials, which a listener can hear as it is. Rendering turns a
trial into sound.

>>> paradigm = Oddball(deviants_st=[1, 2], tones=50)
>>> trials = paradigm.design(rng=0)
>>> paradigm.render(trials.iloc[0]).duration_s
25.0
"""

from .contours import fractal, markov_walk
from .heads import MeasuredHead, SphericalHead
from .paradigm import Paradigm, by_tone
from .paradigms.complex_melodies import FractalBlocks, FractalDirection, FractalRise
from .paradigms.contraction import Contraction
from .paradigms.melodies import Fractal, FractalLength, Markov
from .paradigms.memory import NBack, Precision
from .paradigms.oddballs import (
    ChangeContext,
    GaussianContext,
    Oddball,
    Pattern,
    Predictability,
    Roving,
)
from .paradigms.pitch import AMTone, MissingFundamental, Octave, RippledNoise
from .paradigms.regularity import PatternLength, RandReg
from .paradigms.shepard import (
    Shepard,
    ShepardDuration,
    ShepardGap,
    ShepardHysteresis,
    ShepardInterval,
    ShepardPosition,
    ShepardRandom,
    ShepardSpacing,
)
from .paradigms.two_features import NSP, NTP, SP, TP
from .paradigms.two_notes import TwoNotes
from .sets import write
from .synthesis import melody

_IN_ORDER: list[type[Paradigm]] = [
    *(Fractal, FractalLength, Markov, SP, TP, NSP, NTP),
    *(FractalRise, FractalDirection, FractalBlocks),
    *(Oddball, Roving, Pattern, Predictability, ChangeContext, GaussianContext),
    *(RandReg, PatternLength, NBack, Precision),
    *(MissingFundamental, RippledNoise, AMTone, Octave),
    *(Shepard, ShepardInterval, ShepardPosition, ShepardSpacing, ShepardDuration, ShepardGap),
    *(ShepardRandom, ShepardHysteresis, Contraction, TwoNotes),
]
PARADIGMS = {paradigm.name: paradigm for paradigm in _IN_ORDER}

__all__ = [
    "NSP",
    "NTP",
    "PARADIGMS",
    "SP",
    "TP",
    "AMTone",
    "ChangeContext",
    "Contraction",
    "Fractal",
    "FractalBlocks",
    "FractalDirection",
    "FractalLength",
    "FractalRise",
    "GaussianContext",
    "Markov",
    "MeasuredHead",
    "MissingFundamental",
    "NBack",
    "Octave",
    "Oddball",
    "Paradigm",
    "Pattern",
    "PatternLength",
    "Precision",
    "Predictability",
    "RandReg",
    "RippledNoise",
    "Roving",
    "Shepard",
    "ShepardDuration",
    "ShepardGap",
    "ShepardHysteresis",
    "ShepardInterval",
    "ShepardPosition",
    "ShepardRandom",
    "ShepardSpacing",
    "SphericalHead",
    "TwoNotes",
    "by_tone",
    "fractal",
    "markov_walk",
    "melody",
    "write",
]
