"""Was the first of two tones higher? (Adam 2018, chapter 5) Listeners are fitted together.

task          the table of trials, and its models
covariates    each trial's history, and who is included
design        which inputs the design can tell apart
regressions   the additive models, and the analyses built on them
observers     the ideal observers, as models
analysis      from the fits to the findings
"""

from .task import Contraction

__all__ = ["Contraction"]
