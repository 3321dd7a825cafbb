"""What does someone who knows a musical style expect of a melody's next note?

Pitches are MIDI numbers, a step without a pitch is a rest, and surprisal is in bits of probability.
The listener is causal, and is never told the key or the metre.

listener            the public class
hearing, notes      from steps to notes on the performer's tuning, as the kernels take them
keys                the hidden Markov model of the key
context, rhythm     the features of each candidate pitch, and of each ratio between onsets
memory              what those two share in remembering a piece
linear, networks    the log-linear model and its fit, and the recurrent networks
predicting          the mixture of those, and the share of each term
weights, learning   what has been learned, and learning from a corpus
result              the outputs for whole melodies
stream, panels      a listener in mid-melody, and pictures for its figure
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
