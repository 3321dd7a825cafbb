"""Sounds for experiments."""

from .synthesis import melody

__all__ = ["melody"]
