"""Models of the ear.

gammatone   the cochlea's filters
nerve       the auditory nerve's response to a short sound
"""

from .gammatone import Gammatones

__all__ = ["Gammatones"]
