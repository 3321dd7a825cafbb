"""The names of markers that are no events."""

import re

# As EEGLAB, BrainVision and MNE call the places where a recording was paused, cut or joined.
BREAK = re.compile(r"(bad )?boundary$|new segment|edge( boundary)?$", re.IGNORECASE)
NO_EVENT = re.compile(rf"bad|syncstatus|sync on|comment/|{BREAK.pattern}", re.IGNORECASE)
