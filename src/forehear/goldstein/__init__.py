"""Goldstein's optimum processor, for simultaneous tones (Houtsma and Beerends).

noise       how precisely each partial's frequency is coded
search      the likeliest tones in any set of partials
two_notes   the experiment: two notes of two partials each, many times over
processor   the public class
analysis    the paper's measures of its results
decisions   the scores of a listener who names the nearest notes
peaks       partials from a recording
"""

from . import analysis
from .noise import CodingNoise
from .peaks import spectral_peaks
from .processor import OptimumProcessor

__all__ = ["CodingNoise", "OptimumProcessor", "analysis", "spectral_peaks"]
