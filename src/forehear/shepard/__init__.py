"""Two accounts of context effects in Shepard tones: tracking of components, and a network.

See Adam (2018), chapter 4. Frequencies are in octaves, log2(Hz).

scenes      sequences of chords
filtering   mean-field filtering of the tracks
listener    the listener who tracks components
dynamics    the equations of the network
network     the network as a listener
"""

from .listener import ShepardListener
from .network import ShiftNetwork
from .scenes import Scene

__all__ = ["Scene", "ShepardListener", "ShiftNetwork"]
