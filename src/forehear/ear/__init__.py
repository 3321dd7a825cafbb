"""Models of the ear."""

from .gammatone import Gammatones

__all__ = ["Gammatones"]
