"""Models of the ear.

bandpass    the range of hearing
gammatone   the cochlea's filters
nerve       the auditory nerve's response to a short sound
"""

from .bandpass import BandPass
from .gammatone import Gammatones

__all__ = ["BandPass", "Gammatones"]
