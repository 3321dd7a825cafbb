"""Tracking of spectral components, which explains context effects in Shepard tones.

See Adam (2018), chapter 4. Frequencies are in octaves, log2(Hz).

scenes      sequences of chords
filtering   mean-field filtering of the tracks
listener    the public class
"""

from .listener import ShepardListener
from .scenes import Scene

__all__ = ["Scene", "ShepardListener"]
