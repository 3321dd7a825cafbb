"""Ideal observers for two-tone discrimination (Adam 2018, section 5.5).

An observer hears each tone with noise, more for the first, which it must remember. It answers by
comparing the two posterior medians. Those rise with the percept, so the probability of "first
higher" is one integral: over the second percept, of the probability that the first passes the
percept that would tie with it. Pitch is in octaves, log2(Hz).

priors         fixed priors, whose medians are tabulated
learning       a prior learned from earlier trials
normal         the normal distribution, for compiled code
observer       the public class
hierarchical   our observer in closed form, with habits and a drifting criterion
sequential     its compiled passes over the trials
"""

from .hierarchical import HierarchicalObserver
from .observer import Observer
from .priors import Prior, has_tones

__all__ = ["HierarchicalObserver", "Observer", "Prior", "has_tones"]
