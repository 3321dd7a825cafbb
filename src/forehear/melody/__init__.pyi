from .listener import MelodyListener as MelodyListener
from .stream import Expectation as Expectation
from .stream import Stream as Stream
