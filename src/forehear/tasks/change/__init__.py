"""Did the sequence change? (Skerritt-Davis 2020, chapters 3 and 4)

task         the options, and the trials that they read
candidates   each listener that was asked for, and its models
stimuli      each trial's sequence, and a listener's signal through it
timing       reaction times, and their clock
decision     from any listener's signal to a response
models       any listener with that rule, as a model
variants     the variants of D-REX, whose signals come from one sweep: see signals
likelihood   from signals to the likelihood of responses, by the compiled pass in search
published    d' by condition, and the comparison of models by hinge loss

For speeded detection:

press        the distribution of a press and its time, by the compiled passes in hazards
speeded      any listener with that rule, as a model, whose signals come from hearings
baseline     each listener's usual rates and times
findings     the tables of such a fit
"""

from .findings import SpeededFits
from .published import ChangeFits
from .task import Change

__all__ = ["Change", "ChangeFits", "SpeededFits"]
