"""A listener's expectations as predictors of EEG and MEG (Skerritt-Davis 2020), on MNE's objects.

channels            which channels are analysed, and in what units
stretches           the unbroken parts of a recording
filtering           from a stored recording to one that is ready to analyse
artefacts           which windows and channels are rejected
markers             the names of those that are no events
triggers            those on a trigger channel, or among the markers
events              placing events in a recording; epochs and regressors from them
signals             from a result's rows to signals at a sample rate
contrasts           predictors that hold text
recordings          one person's several recordings
regression          regression ERPs, with overlap corrected
response_functions  temporal response functions, by `ridge`, and each predictor's `gain`
effects             what both estimate, for one person or a group, and its cluster test
averages            plain ERPs by one or two columns, and their ANOVAs
responses           measures of epochs: contrasts, bins and RMS
mixed               mixed effects on their amplitudes
phase               the change in phase locking at changepoints
cleaning            the recipes of Skerritt-Davis's chapters 3 and 4
simulation          recordings with known effects
"""

from typing import Any

import lazy_loader

from forehear.core.errors import needs_extra

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    with needs_extra("eeg", "EEG analysis"):
        return _load(name)
