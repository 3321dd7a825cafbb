"""Verbs that read or write sounds, scores and tables."""

from functools import partial
from pathlib import Path

import pandas as pd
import soundfile
from inputs import SEED, generator, notes, write_score, write_sound, write_table
from measuring import command, python, row, script

import forehear
from forehear import stimuli
from forehear.io.tables import read_table

IMPORTS = "Floor: importing NumPy and pandas"
READ = "Floor: imports and a bare read"
READ_SOUND = script("import soundfile; soundfile.read('in.wav', dtype='float32')")
READ_TABLE = script("pd.read_csv('in.csv')")


@row("start-help", "`forehear --help`", "Floor: an empty Python process")
def start_help():
    return python("-m", "forehear", "--help"), python("-c", "pass")


@row("start-python", "A Python process that hears 60 tones", IMPORTS)
def start_python():
    return python("-c", "import forehear; forehear.DREX().listen(range(60))"), script()


def mel_bands():
    import librosa

    samples, rate_hz = librosa.load("in.wav", sr=None)
    librosa.feature.melspectrogram(y=samples, sr=rate_hz, n_mels=32, hop_length=rate_hz // 100)


def sound(seconds, **options):
    write_sound(seconds)
    return partial(forehear.expect, "in.wav", **options), mel_bands


MEL = "librosa's load and 32 mel bands every 10 ms"
row("sound", "{} s of stereo WAV through `expect`", MEL, 164, 5)(sound)
row("sound-bands", "{} s of stereo WAV as `bands`", MEL, 5, 164)(partial(sound, features="bands"))


def on_sound(words, seconds):
    write_sound(seconds)
    return command(words), READ_SOUND


for name, (words, label, *sizes) in {
    "sound": ("expect in.wav -o out.csv", "to a table", 5, 180),
    "figure": ("expect in.wav -o out.csv -o out.png", "to a table and a figure", 5, 3600),
    "notes": ("expect in.wav --notes -o out.csv", "with `--notes`", 5, 180),
    "pitch": ("pitch in.wav -o out.csv -o out.png", "to a table and a figure", 5, 600),
    "moment": ("pitch in.wav --at 0.1 -o out.csv", "with `--at`", 5),
}.items():
    work = f"`forehear {words.split()[0]}`, {{:,}} s of stereo {label}"
    row(f"{name}-command", work, READ, *sizes)(partial(on_sound, words))


def table(rows):
    """Both read the input, and write the table of a result that is already computed."""
    write_table(rows)
    result = forehear.expect("in.csv", features="pitch_st")
    frame = forehear.to_frame(result)

    def ours():
        read = read_table(Path("in.csv"))
        for column in range(len(read.names)):
            read.numbers(column)
        forehear.save(result, "out.csv", force=True)

    return ours, lambda: (pd.read_csv("in.csv"), frame.to_csv("pandas.csv", index=False))


PANDAS = "pandas' `read_csv` and `to_csv`"
row("table", "A table of 1,000 rows", PANDAS)(partial(table, 1000))
row("table-million", "A table of a million rows", PANDAS, quick=False, warm=True)(
    partial(table, 1_000_000)
)


@row("table-command", "`forehear expect`, {:,} rows", READ, 1000, 1_000_000)
def table_command(rows):
    write_table(rows)
    return command("expect in.csv --feature pitch_st -o out.csv"), READ_TABLE


def with_listener(listener, rows):
    notes(rows).to_csv("in.csv", index=False)
    return command(f"expect in.csv --listener {listener} -o out.csv"), READ_TABLE


for name in "layered", "melody", "memory", "ppm":
    work = f"`forehear expect --listener {name}`, {{:,}} rows"
    row(f"{name}-command", work, READ, 60, 50_000, quick=False)(partial(with_listener, name))


@row("score", "A MIDI file of {:,} notes through `expect`", "Floor: mido's read", 60, 20_000)
def score(length):
    import mido

    write_score("in.mid", length)
    return partial(forehear.expect, "in.mid"), partial(mido.MidiFile, "in.mid")


@row("score-kern", "A kern file of {:,} notes through `expect`", "Floor: music21's read", 60, 2000)
def kern(length):
    from music21 import converter

    spelled = [f"4{'cdefgab'[n]}" for n in generator().integers(7, size=length)]
    Path("in.krn").write_text("\n".join(["**kern", *spelled, "*-"]))
    return partial(forehear.expect, "in.krn"), partial(converter.parse, "in.krn", forceSource=True)


@row("score-command", "`forehear expect`, a MIDI file of {:,} notes", READ, 60, 20_000)
def score_command(length):
    write_score("in.mid", length)
    return command("expect in.mid -o out.csv"), script("import mido; mido.MidiFile('in.mid')")


def write_corpus(melodies):
    Path("songs").mkdir()
    rng = generator()
    for n in range(melodies):
        write_score(f"songs/{n}.mid", 50, rng)


READ_CORPUS = script("import glob, mido; list(map(mido.MidiFile, glob.glob('songs/*')))")


def read_corpus():
    import mido

    return [mido.MidiFile(file) for file in Path("songs").iterdir()]


@row("folder", "`expect_all`, {:,} melodies of 50 notes", "Floor: mido's read", 10, 200)
def folder(melodies):
    write_corpus(melodies)
    return partial(forehear.expect_all, ["songs"], "out", force=True), read_corpus


@row("learn", "`learn`, {:,} melodies of 50 notes", "Floor: mido's read", 10, 200)
def learn(melodies):
    write_corpus(melodies)
    return partial(forehear.learn, "songs"), read_corpus


@row("learn-command", "`forehear learn`, {:,} melodies of 50 notes", READ, 10, 500)
def learn_command(melodies):
    write_corpus(melodies)
    return command("learn songs -o out.json"), READ_CORPUS


def rendering(paradigm, repeats):
    """The floor writes as many samples, in as many files."""
    write = partial(stimuli.write, paradigm(repeats=repeats), "out", seed=SEED, force=True)
    write()
    sounds = [soundfile.read(file) for file in Path("out").glob("*.wav")]
    return write, lambda: [soundfile.write(f"{n}.wav", *x, "PCM_24") for n, x in enumerate(sounds)]


for name, sizes in {"fractal": (1, 15), "nsp": (1, 10), "shepard": (1, 10)}.items():
    work = f"`stimuli.write`, `{name}` with `repeats={{}}`"
    row(f"stimuli-{name}", work, "Floor: writing its samples", *sizes)(
        partial(rendering, stimuli.PARADIGMS[name])
    )


@row("stimuli-command", "`forehear stimuli fractal --repeats {}`", IMPORTS, 1, 15)
def stimuli_command(repeats):
    return command(f"stimuli fractal --repeats {repeats} --seed {SEED} -o out"), script()


@row("experiment-command", "`forehear experiment contraction`", IMPORTS, quick=False)
def experiment_command():
    return command(f"experiment contraction --seed {SEED} -o out"), script()


@row("replicate-command", "`forehear replicate oddball`", IMPORTS, quick=False)
def replicate_command():
    return command("replicate oddball -o out"), script()
