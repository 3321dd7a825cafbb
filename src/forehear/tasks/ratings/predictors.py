"""A listener's surprisal and entropy at each trial's last tone."""

import numpy as np
import pandas as pd

from forehear.core.listener import Listener
from forehear.fitting.grid import distinct

from ..change.stimuli import steps_of


def at_last_tone(listener: Listener, trials: pd.DataFrame) -> pd.DataFrame:
    """Give both in bits, by each stimulus's ``timed_key``. Silences after the tone do not count.

    The entropy is that of the prediction before the tone, summed over the features that were heard.
    """
    stimuli = distinct(trials, "timed_key")
    steps = steps_of(stimuli)
    heard = listener.listen(steps, extras=["entropy"] * ("entropy" in listener.extras))
    sounded = np.where(np.isnan(steps.values).all(axis=1), -1, np.arange(len(steps)))
    last = np.maximum.reduceat(sounded, [rows[0] for rows in steps.rows_by_group.values()])
    # A listener may predict more than was asked, such as the timing of a melody's notes.
    asked = [name for name in heard.feature.values.tolist() if name in steps.names]
    is_all = len(asked) in (0, heard.sizes["feature"])
    tones = heard.isel(time=last).sel(feature=heard.feature if is_all else asked)
    columns = {"surprisal": tones.joint_surprisal if is_all else tones.surprisal.sum("feature")}
    if "entropy" in tones:
        columns["entropy"] = tones.entropy.sum([d for d in tones.entropy.dims if d != "time"])
    return pd.DataFrame({name: x.values for name, x in columns.items()}, stimuli.timed_key)
