"""Published results, rerun. Each study is one file that uses only the public API.

A study's docstring has its title, a sentence that says what its figure shows, and then its method.
Its ``run(rng)`` returns `Findings`. To add one, add its file and its name.
"""

from forehear.reports.means import panels, plot_means

from .findings import Claim, Findings, listed, rises

__all__ = ["NAMES", "Claim", "Findings", "listed", "panels", "plot_means", "rises"]

NAMES = (
    "everyday-scenes",
    "oddball",
    "roving",
    "pattern",
    "predictability",
    "change-context",
    "gaussian-context",
    "rand-reg",
    "pattern-length",
    "fractal-change",
    "listener-fits",
    "feature-integration",
    "slow-texture",
    "pitch-zoo",
    "brightness",
    "contraction",
    "shepard-context",
    "shepard-extensions",
    "shepard-network",
    "simultaneous-pitch",
    "neural-surprisal",
    "gpfa",
)
