"""The analysis of the task ``contraction``, whose models are fitted to all listeners together.

covariates    each trial's history, and who is included
design        which inputs the design can tell apart
regressions   the additive models, and the analyses built on them
observers     fitting the ideal observers
fit           all of it, as tables and figures
"""
