"""Listeners who remember which tone followed which, and so hear a sequence begin to repeat.

listener     `MemoryListener`: a posterior over "this tone is new" and "it repeats the one L back"
background   the pool of values from which a new tone is taken to come
filtering    that listener's compiled step
stream       its state in mid-sequence, and what it carries from trial to trial
store        its long-term store of patterns
panels       its pictures
ppm          `PPM`: a variable-order Markov model of symbols, whose counts may decay
ngrams       that listener's compiled step
trials       groups of steps, laid end to end in the order heard
presets      named sets of values for either listener's settings
"""

from .listener import MemoryListener
from .ppm import PPM
from .stream import Stream

__all__ = ["PPM", "MemoryListener", "Stream"]
