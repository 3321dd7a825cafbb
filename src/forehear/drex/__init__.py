"""D-REX (Skerritt-Davis 2020): what does a listener expect next, when statistics may change?

The listener keeps one hypothesis for each possible start of the current context, and a belief
in each. Time runs along the first axis, NaN is a missing value, and surprisal is in bits.

listener            the public class
settings, checks    what it may be given
defaults            the settings and the prior that suit an input
stream, forecast    a listener in mid-sequence, for live use, and what it expects next
result, panels      the outputs for a whole sequence, and pictures of the beliefs
integration, late   ways to combine features
layered, summaries  a listener with several time scales, and what its slower layers hear
sweep               many short sequences under many settings, for fitting
filtering, blocks   the state, and the block-by-block alternation of the two kernels below
outputs             what the filter gives at each step, and what it notes on request
families            what each hypothesis predicts and learns, a module for each distribution
recursion           what becomes of the beliefs
merging             a cap on the number of hypotheses
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
