"""Gaussian-process factor analysis of unbinned spike trains (Adam 2018, section 2.4.4).

Each trial has its own smooth latents x(t), and neuron n fires as a Poisson process at the rate
exp(loadings[n] @ x(t) + offsets[n]).

spikes     the data, and cutting long trials into windows
basis      a latent, through its inducing points
chain      the prior over a long trial, in segments
rates      sums over all neurons
bound      the variational posterior and bound, and the bound's gradient
start      first guesses, from the spikes
learning   raising the bound
effort     refusing days of work
moments    the posterior at any times
simulation spikes from the model
model      the public class
choosing   how many latents to have
"""

from .choosing import compare
from .model import GPFA
from .spikes import Spikes

__all__ = ["GPFA", "Spikes", "compare"]
