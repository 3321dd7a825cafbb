"""A listener's expectations as predictors of EEG and MEG (Skerritt-Davis 2020), on MNE's objects.

channels     which channels are analysed, and in what units
events       placing events in a recording; epochs and regressors from them
regression   regression ERPs, with overlap corrected
effects      what they estimate, for one person or a group, and its cluster test
responses    measures of epochs: contrasts, bins and RMS
mixed        mixed effects on their amplitudes
phase        the change in phase locking at changepoints
cleaning     the thesis's recipe
simulation   recordings with known effects
"""

from typing import Any

import lazy_loader

from forehear.core.errors import needs_extra

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    with needs_extra("eeg", "EEG analysis"):
        return _load(name)
