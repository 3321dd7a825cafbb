"""Models of the ear."""

from .gammatone import Gammatones, erb_hz, erb_spaced

__all__ = ["Gammatones", "erb_hz", "erb_spaced"]
