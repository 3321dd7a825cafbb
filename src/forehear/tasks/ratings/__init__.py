"""How do ratings of a last tone, or reaction times to it, follow a listener's expectations?

task         the options, and the table of trials
predictors   a listener's surprisal and entropy at each trial's last tone
regression   the response, as a linear function of those and of any covariates
"""

from .task import Ratings

__all__ = ["Ratings"]
