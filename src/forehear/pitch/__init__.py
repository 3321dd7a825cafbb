"""Pitch as inference of periodicity (Adam 2018, chapter 3).

prior          the Gaussian process of sounds that have a pitch
waveform       its exact evidence, from the sound itself
hearing        its approximate evidence, from the auditory nerve
listener       one short sound in, evidence over the fundamental out
special_cases  spectral matching and autocorrelation
tracker        pitch through time
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
