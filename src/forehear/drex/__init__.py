"""D-REX (Skerritt-Davis 2020): what does a listener expect next, when statistics may change?

The listener keeps one hypothesis for each possible start of the current context, and a belief
in each. Time runs along the first axis, NaN is a missing value, and surprisal is in bits.

listener            the public class
settings, inputs    checks on what it is given
stream, forecast    a listener in mid-sequence, for live use, and what it expects next
result, decision    a whole sequence as a Dataset, and whether it changed
integration, late   ways to combine features
sweep               many short sequences under many settings, for fitting
filtering           the state, and the block-by-block alternation of the two kernels below
families            what each hypothesis predicts and learns, a module for each distribution
recursion           what becomes of the beliefs
"""

from .decision import changepoint
from .listener import DREX
from .stream import Stream

__all__ = ["DREX", "Stream", "changepoint"]
