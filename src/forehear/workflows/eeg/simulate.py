"""``forehear simulate eeg``: a BIDS study of simulated people, with an effect that is known."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from forehear import eeg
from forehear.core.errors import InputError, check_integer, needs_extra
from forehear.core.rng import generator
from forehear.features.clock import DEFAULT_HOP_S
from forehear.features.extracting import kind_of
from forehear.io.files import PathLike
from forehear.io.outputs import Outputs
from forehear.io.tables import table_text
from forehear.reports.table import to_frame
from forehear.workflows.expect import expect
from forehear.workflows.sources import as_list, find_sources

with needs_extra("eeg", "EEG analysis"):
    import mne
    import mne_bids

TASK = "listening"
_START_S, _PAUSE_S = 1.0, 1.0
_ONSET_LATENCY_S, _ONSET_SIZE_UV = 0.1, -1.0  # for each SD of a row's envelope_onset
_BAD_CHANNEL, _BAD_NOISE_V = "T7", 2e-4


def simulate_eeg(
    sounds: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    people: int = 8,
    runs: int = 2,
    effect: tuple[float, float] = (0.15, -20.0),
    seed: int | None = None,
    force: bool = False,
) -> Path:
    """Write a BIDS study in which simulated people hear your sounds, to try an analysis on.

    Each run has a start marker, and then plays every sound once, in a random order. The EEG is that
    of `eeg.simulate`, in BrainVision's format, and follows the sounds' onsets and their surprisal.
    In the first run of the first person, T7 is noisy and is marked as bad.

    Parameters
    ----------
    sounds
        Files, or folders of them. They are copied to ``stimuli/`` in the study.
    output
        The study's folder. The task is called "listening".
    people, runs
        How many people there are, and how many runs each has.
    effect
        The latency in seconds of the response to ``joint_surprisal``, and its size at FCz in µV per
        bit and second. With a size of 0, no gain should be found.
    seed
        For the orders and the noise. By default they are new each time.
    force
        Replace files that are in the way.

    Returns
    -------
    pathlib.Path
        The study's folder.

    Examples
    --------
    >>> import forehear
    >>> noise = np.random.default_rng(0).normal(0, 0.1, 16_000)
    >>> _ = forehear.write_sound(forehear.Sound(noise, 16_000), "noise.wav")
    >>> study = simulate_eeg("noise.wav", "study", people=1, runs=1, seed=1)
    >>> [file.name for file in study.rglob("*.vhdr")]
    ['sub-01_task-listening_run-1_eeg.vhdr']
    """
    people, runs = check_integer("people", people, 1, 999), check_integer("runs", runs, 1, 99)
    root, rng = Path(output), generator(seed)
    sources = [(Path(str(file)), name) for file, name in find_sources(as_list(sounds))]
    files = {name.as_posix(): file for file, name in sources if kind_of(file) == "sound"}
    if len(files) < len(sources):
        raise InputError("give only sound files, with names that differ")
    outputs = Outputs(
        folder=root.resolve(), verb="simulate eeg", force=force, inputs=[*files.values()]
    )
    outputs.recover()
    outputs.check(
        [outputs.folder / name for name in ("dataset_description.json", "participants.tsv")]
    )
    frames = {name: to_frame(expect(file)) for name, file in files.items()}
    with outputs.scratch() as scratch:
        draft = scratch / "study"
        for name, file in files.items():
            (draft / "stimuli" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, draft / "stimuli" / name)
        for person, run in np.ndindex(people, runs):
            raw, events = _run(frames, effect, rng)
            if person == run == 0:
                raw.info["bads"] = [_BAD_CHANNEL]
                raw[_BAD_CHANNEL, :] = rng.normal(0, _BAD_NOISE_V, raw.n_times)
            entities = {"subject": f"{person + 1:02}", "task": TASK, "run": run + 1}
            _write(raw, events, mne_bids.BIDSPath(root=draft, datatype="eeg", **entities))
        mne_bids.make_dataset_description(
            path=draft, name="Simulated listeners", overwrite=True, verbose="error"
        )
        made = [file for file in draft.rglob("*") if file.is_file()]
        contents = {outputs.folder / file.relative_to(draft): file for file in made}
        outputs.write(contents, obsolete=outputs.recorded())
    return root


def _run(
    frames: dict[str, pd.DataFrame], effect: tuple[float, float], rng: np.random.Generator
) -> tuple[mne.io.BaseRaw, pd.DataFrame]:
    order = rng.permutation([*frames]).tolist()
    durations_s = np.array([len(frames[name]) * DEFAULT_HOP_S for name in order])
    onsets_s = (_START_S + np.cumsum(durations_s + _PAUSE_S) - durations_s).round(3)
    rows = pd.concat(
        frames[name].assign(time_s=frames[name].time_s + onset_s)
        for name, onset_s in zip(order, onsets_s, strict=True)
    )
    rows["joint_surprisal"] -= rows.joint_surprisal.mean()
    effects = {
        "envelope_onset": (_ONSET_LATENCY_S, _ONSET_SIZE_UV / rows.envelope_onset.std()),
        "joint_surprisal": (effect[0], effect[1] * DEFAULT_HOP_S),
    }
    events = {
        "onset": [_START_S, *onsets_s],
        "duration": [0, *durations_s.round(3)],
        "trial_type": ["start", *["sound"] * len(order)],
        "stim_file": [None, *order],
    }
    return eeg.simulate(rows, effects, rng=rng), pd.DataFrame(events)


def _write(raw: mne.io.BaseRaw, events: pd.DataFrame, path: mne_bids.BIDSPath) -> None:
    with mne.use_log_level("error"):
        raw.set_annotations(mne.Annotations(events.onset, events.duration, events.trial_type))
        mne_bids.write_raw_bids(raw, path, format="BrainVision", allow_preload=True, overwrite=True)
    table = path.copy().update(suffix="events", extension=".tsv").fpath
    table.write_bytes(table_text(events, separator="\t", missing="n/a").encode())
