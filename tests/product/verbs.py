"""A quick command for every way in which a verb writes. Each puts its files in ``out``."""

from pathlib import Path

FIT = "fit contraction trials.csv --models linear --accuracy 0 101 --folds 2 --jobs 1 -o out"
# With each command, a table that it writes.
COMMANDS = {
    "expect": ("expect tone.wav -o out/a.csv -o out/a.json", "a.csv"),
    "expect batch": ("expect tone.wav -o out/", "tone.csv"),
    "pitch": ("pitch tone.wav -o out/a.csv", "a.csv"),
    "pitch batch": ("pitch tone.wav -o out/", "tone.csv"),
    "pitch chord": ("pitch tone.wav --at 0.1 --tones 1 -o out/a.csv", "a.csv"),
    "stimuli": ("stimuli am-tone --seed 1 --jobs 1 -o out", "trials.csv"),
    "experiment": (
        "experiment contraction --repeats 2 --headphone-trials 0 --training-trials 0 "
        "--rate-hz 16000 --seed 1 -o out",
        "design.csv",
    ),
    "responses": ("responses study -o out/a.csv", "a.csv"),
    "simulate": ("simulate contraction trials.csv --seed 1 -o out/a.csv", "a.csv"),
    "fit": (FIT, "scores.csv"),
    "recover": (
        "recover contraction trials.csv --listeners 4 --folds 2 --jobs 1 -o out",
        "simulated.csv",
    ),
    "eeg": ("eeg person_raw.fif --events events.csv --predictor x -o out", "clusters.csv"),
    "gpfa": ("gpfa spikes.csv --model model.json -o out", "latents.csv"),
    "replicate": ("replicate oddball -o out", "summary.csv"),
}


def files_in(folder="out"):
    """Every file's bytes, hidden ones too."""
    found = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}
