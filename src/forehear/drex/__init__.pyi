from .listener import DREX as DREX
from .result import changepoint as changepoint
from .stream import Stream as Stream
