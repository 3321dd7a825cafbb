"""Did the sequence change? (Skerritt-Davis 2020, chapters 3 and 4)

task         the table of trials
listener     a D-REX listener with a rule for answering
models       the variants, their names and their parameters
signals      a variant's decision signal at every setting
likelihood   from those signals to the likelihood of responses
search       the compiled pass that gives the likelihood and the held-out predictions
"""

from .task import Change

__all__ = ["Change"]
