"""Running studies, and showing what they found."""

from .running import replicate

__all__ = ["replicate"]
