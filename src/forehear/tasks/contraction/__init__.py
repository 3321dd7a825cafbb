"""Was the first of two tones higher? (Adam 2018, chapter 5) Listeners are fitted together.

task          the table of trials, and its models
covariates    each trial's history, and who is included
design        which inputs the design can tell apart
regressions   the additive models
biases        their bias, as curves, as a surface and in semitones
history       their weights of the last response and feedback
observers     the ideal observers, as models
hierarchical  the observer whose parameters have a population
checks        the observers' predicted accuracy, and maps of their likelihood
analysis      from the fits to the findings
verdicts      whether there is a bias, in sentences
"""

from .task import Contraction

__all__ = ["Contraction"]
