"""Pitch through time.

spectra      short-time spectra on a logarithmic grid
layers       the arithmetic of a small network
evidence     each frame's evidence for each fundamental
chain        beliefs about pitch and voicing, carried from frame to frame
calibration  from those beliefs to how often such frames are voiced
refining     the last few cents, from the waveform
tracking     the public function
"""

from .spectra import HOP_S
from .tracking import track, track_pitch

__all__ = ["HOP_S", "track", "track_pitch"]
