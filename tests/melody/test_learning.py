"""Learning from a corpus, and the verbs that use the melody listener."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose
from scipy.special import log_softmax

import forehear
from forehear import InputError, MelodyListener, Steps
from forehear.io.midi_writing import write_midi
from forehear.melody import context, linear
from forehear.melody.notes import notes_of
from forehear.melody.weights import shipped

TUNE = [65, 67, 69, 65, 65, 67, 69, 65, 69, 70, 72, 69, 70, 72]


def corpus(melodies=30, notes=24, seed=0, steps=(-4, -2, 2, 4)):
    """Make random walks on a whole-tone scale. Each step has two bits, and each onset one."""
    rng = np.random.default_rng(seed)
    pitches = 66 + rng.choice(steps, (melodies, notes)).cumsum(axis=1)
    times_s = rng.choice([0.2, 0.6], (melodies, notes)).cumsum(axis=1)
    names = np.repeat([f"tune {n}" for n in range(melodies)], notes)
    return pd.DataFrame({"tune": names, "time_s": times_s.ravel(), "midi_pitch": pitches.ravel()})


def mean_bits(table, **options):
    result = forehear.expect(table, by="tune", listener="melody", **options)
    return result.surprisal[result.step_in_group > 1].mean("time").values


def test_each_held_out_melody_becomes_a_regressor(tmp_path):
    table = corpus(4, notes=8).replace({"tune": {"tune 0": "../first"}})
    learned = forehear.learn(table, tmp_path / "held_out.csv", by="tune", folds=2)
    signals = forehear.write_regressors(tmp_path / "held_out.csv", tmp_path / "out", rate_hz=10)
    names = ["_first", "tune_1", "tune_2", "tune_3"]
    assert list(signals) == [f"held_out/{name}" for name in names]
    bits, times_s = learned.held_out.joint_surprisal.values, table.time_s.values
    for n, name in enumerate(names):
        notes = pd.read_csv(tmp_path / f"out/held_out/{name}.csv").query("onset > 0.5")
        assert notes.time_s.values == pytest.approx(times_s[8 * n : 8 * n + 8])
        assert notes.joint_surprisal.values == pytest.approx(bits[8 * n : 8 * n + 8])


def test_the_gradient_is_that_of_the_cross_entropy():
    rng, rows = np.random.default_rng(0), slice(0, len(TUNE))
    notes = notes_of(np.array(TUNE), np.append(np.nan, rng.normal(size=13)), np.arange(14))
    known = context.context_of(notes, rows, shipped().keys, context.Memory.empty(50))
    design, weights = context.design_of(notes, rows, known), rng.normal(0, 0.2, context.LAYOUT.size)
    moments, work = np.zeros((3, len(weights))), linear.Work.like(design)
    spans, ones = np.array([[0, 14]]), np.ones_like(weights)
    linear._descend(design, spans, 1, np.zeros(1), 0.0, 0.0, weights, ones, weights, moments, work)

    def loss(weights):
        log_p = log_softmax(linear.scores(design, weights)[1:, :39], axis=1)
        return -log_p[np.arange(13), design.target[1:]].mean()

    for name in context.LAYOUT.shapes:
        table = context.LAYOUT.tables(nudge := np.zeros_like(weights))[name]
        table[:] = rng.normal(0, 1e-5, table.shape)
        slope = (loss(weights + nudge) - loss(weights - nudge)) / 2
        assert moments[1] @ nudge / 0.1 == pytest.approx(slope, rel=1e-5), name


@pytest.mark.parametrize("start", ["shipped", "nothing"])
def test_a_listener_learns_a_style_nearly_to_its_entropy(start):
    listener, new = forehear.learn(corpus(100), by="tune", start=start).listener, corpus(seed=1)
    assert_allclose(mean_bits(new, model=listener), [2.1, 1.1], atol=0.13)
    assert (mean_bits(new) > [3, 1.3]).all()
    result = forehear.expect(new, by="tune", model=listener, extras=["terms", "distribution"])
    assert_allclose(result.distribution.sum("pitch"), 1)
    assert np.abs(result.other_term[result.step_in_group > 0]).mean() < 0.3


@pytest.mark.parametrize("start", ["shipped", "nothing"])
def test_a_melody_has_no_effect_on_the_listener_that_scores_its_fold(start):
    table = corpus(12)
    before = forehear.learn(table, by="tune", folds=3, start=start).held_out
    table.loc[18:23, "midi_pitch"] += 5  # the end of the first melody, so the folds stay
    table.loc[20:23, "time_s"] += 2
    after = forehear.learn(table, by="tune", folds=3, start=start).held_out
    change = np.abs(after.joint_surprisal - before.joint_surprisal).values[24:]
    is_same_fold = (before.fold == before.fold[0]).values[24:]
    assert change[is_same_fold].max() < 1e-9 < change[~is_same_fold].mean()


def test_a_few_melodies_in_the_shipped_style_do_little_harm():
    shipped, rng = MelodyListener(), np.random.default_rng(0)
    melodies = [shipped.with_derived(shipped.sample(50, rng=rng)) for _ in range(12)]
    before, after = (
        np.mean([each.listen(melody).joint_surprisal[1:] for melody in melodies[4:]])
        for each in (shipped, shipped.exposed_to(melodies[:4]))
    )
    assert after < before + 0.12


def test_a_transposed_copy_shares_its_originals_fold():
    table = corpus(10)
    copies = table.assign(tune=table.tune + " again", midi_pitch=table.midi_pitch + 3)
    folds = forehear.learn(pd.concat([table, copies]), by="tune", folds=5).melodies.fold.tolist()
    assert folds[:10] == folds[10:]
    assert sorted(folds[:10]) == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5]


def test_a_corpus_without_times_gives_a_listener_without_timing():
    learned = forehear.learn(corpus(6).drop(columns="time_s"), by="tune", folds=2)
    assert forehear.to_frame(learned.held_out).time_s[23:25].tolist() == [23, 0]
    assert "ioi_s" not in forehear.expect(corpus(1, seed=1), model=learned.listener).feature
    with pytest.raises(InputError, match="learned from melodies without times"):
        forehear.expect(corpus(1), model=learned.listener, timing=True)


def write_songs(table):
    Path("songs").mkdir()
    for name, notes in table.groupby("tune"):
        steps = Steps(notes.midi_pitch, time_s=notes.time_s, duration_s=np.full(len(notes), 0.1))
        write_midi(steps, f"songs/{name}.mid", beat_s=0.4)


def test_the_command_learns_a_folder_and_says_when_a_melody_was_trained_on(run):
    write_songs(table := corpus(6))
    status, out, _ = run("learn songs --folds 3 -o mine.json -o held.csv -o held.nc")
    held, learned = pd.read_csv("held.csv"), forehear.learn(table, by="tune", folds=3)
    assert (status, held.melody[0]) == (0, "tune 0.mid")
    assert f"midi_pitch_surprisal: {held.midi_pitch_surprisal.mean():.3f} bits" in out
    assert_allclose(held.joint_surprisal, learned.held_out.joint_surprisal, atol=1e-2)
    assert "each melody held out" in forehear.summary(forehear.load("held.nc"))
    assert forehear.plot(forehear.load("held.nc")).axes[2].get_ylabel() == "Surprisal (bits)"
    assert run("expect songs --model mine.json -o out/")[2].count("was trained on") == 6
    assert (
        "was trained on"
        in run("expect --listener melody --prior-from songs -o a.csv", "songs/tune 1.mid")[2]
    )
    corpus(1, seed=1).to_csv("new.csv", index=False)
    assert run("expect new.csv --model mine.json -o again.json -o new.png") == (0, "", "")
    assert MelodyListener.load("again.json") == MelodyListener.load("mine.json")
    assert run("expect new.csv --listener melody --prior-from songs -o prior.json")[0] == 0
    assert MelodyListener.load("prior.json").learned


def test_learn_replaces_only_what_it_wrote(run):
    Path("tables").mkdir()
    corpus(4).to_csv("tables/notes.csv", index=False)
    for _ in range(2):
        assert "from 4 melodies" in run("learn tables --by tune --folds 2 -o tables/held.csv")[1]
    assert "input" in run("learn tables --by tune --folds 2 -o tables/notes.csv --force")[2]
    Path("mine.json").write_text("{}")
    assert "is in the way" in run("learn tables --by tune -o mine.json")[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("learn notes.csv", "give -o listener.json"),
        ("learn notes.csv --by tune -o a.csv", "needs --folds"),
        ("learn notes.csv --by tune --folds 5", "5 folds need at least 5 melodies"),
        ("learn notes.csv --by tune --folds 2 --start ours", "start must be one of"),
        ("learn notes.csv -o a.json", "notes.csv: note number 25 does not start after"),
        ("learn notes.csv bare.csv --by tune -o a.json", "bare.csv has no times"),
        ("learn notes.csv gone.mid --by tune -o a.json", "gone.mid: "),
        ("expect notes.csv --listener melody --hop 0.01", "No such option"),
        ("expect notes.csv --model cut.json", "learned weights cannot be used"),
        ("expect notes.csv --model other.json", "weights that this version"),
    ],
)
def test_mistakes_are_named(run, words, message):
    corpus(4).to_csv("notes.csv", index=False)
    corpus(4).drop(columns="time_s").to_csv("bare.csv", index=False)
    for name, start in [("cut", "nothing"), ("other", "shipped-0")]:
        model = {"learned": {"start": start, "weights": {"pitch": "AAAA"}}}
        Path(f"{name}.json").write_text(json.dumps({"kind": "melody", "model": model}))
    status, _, error = run(words)
    assert status != 0
    assert message in error
    assert not Path("a.json").exists()


def test_a_recording_out_of_tune_is_heard_as_its_score(run):
    seconds = np.arange(6400) / 16000
    envelope = np.sin(np.pi * np.minimum(seconds / 0.34, 1)) ** 0.5
    hz = 440 * 2 ** ((np.add(TUNE, np.resize([0.42, 0.56], 14)) - 69) / 12)
    tones = [envelope * sum(np.sin(2 * np.pi * k * f * seconds) / k for k in (1, 2, 3)) for f in hz]
    soundfile.write("sung.wav", np.concatenate(tones) / 3, 16000)
    score = pd.DataFrame({"MIDI pitch": TUNE, "velocity": 80, "onset": np.arange(14) * 0.4})
    expected = forehear.expect(score, listener="melody")
    assert run("expect sung.wav --listener melody --notes -o sung.csv -o sung.png")[0] == 0
    sung = pd.read_csv("sung.csv")
    assert_allclose(
        sung[["midi_pitch_surprisal", "ioi_s_surprisal"]], expected.surprisal, atol=0.15
    )
    assert sung.key.iloc[-1] == "F major"
    in_hz = forehear.expect("sung.wav", "hz.png", listener="melody", features="f0_hz")
    assert_allclose(in_hz.surprisal[:, 0], sung.midi_pitch_surprisal)
    with pytest.raises(InputError, match="scale does not apply to the listener melody"):
        forehear.expect(score, listener="melody", scale="linear")


def test_the_figure_has_a_roll_over_the_prediction_and_the_keys():
    steps = Steps(TUNE, "midi_pitch", time_s=np.arange(14) / 2)
    result = MelodyListener().listen(steps, extras="distribution")
    roll, keys, *_ = forehear.plot(result).axes
    bars, mesh = roll.collections[:2]
    assert_allclose([bar[0] for bar in bars.get_segments()], np.transpose([steps.time_s, TUNE]))
    assert_allclose(mesh.get_array().argmax(axis=0) + 61, result.predicted[:, 0])
    assert keys.get_yticklabels()[-1].get_text() == "F major"


def test_only_another_listeners_summary_of_pitches_recommends_this_one():
    table = pd.DataFrame({"midi_pitch": TUNE})
    assert "--listener melody" in forehear.summary(forehear.expect(table))
    assert "--listener" not in forehear.summary(forehear.expect(table, listener="melody"))
    assert "--listener" not in forehear.summary(forehear.DREX().listen(TUNE))


def test_eeg_finds_a_response_to_pitch_surprisal(run):
    events = corpus(1, 400, steps=(0,)).assign(
        midi_pitch=np.random.default_rng(0).choice(TUNE, 400)
    )
    heard = forehear.to_frame(forehear.expect(events, listener="melody"))
    effects = {"midi_pitch_surprisal": (0.1, -3)}
    forehear.eeg.simulate(heard, effects, rng=0).pick(["Cz"]).save("in_raw.fif", verbose="error")
    events.to_csv("events.csv", index=False)
    status, _, error = run(
        "eeg in_raw.fif --events events.csv --listener melody --feature midi_pitch "
        "--predictor midi_pitch_surprisal ioi_s_surprisal -o out"
    )
    assert status == 0, error
    clusters = pd.read_csv("out/clusters.csv").query("p < 0.01")
    assert set(clusters.predictor) - {"intercept"} == {"midi_pitch_surprisal"}


def test_a_variant_in_another_fold_is_noticed(caplog):
    table = corpus(melodies=4, steps=(-5, -3, -2, -1, 1, 2, 3, 5))
    forehear.learn(table, by="tune", folds=4, start="nothing")
    assert "other folds" not in caplog.text
    variant = table[1:24].assign(tune="no upbeat", midi_pitch=lambda notes: notes.midi_pitch + 2)
    forehear.learn(pd.concat([table, variant]), by="tune", folds=5, start="nothing")
    assert "2 melodies (tune 0, no upbeat) share half or more" in caplog.text


def test_a_probe_that_changes_nothing_is_noticed(caplog):
    learned = forehear.learn(corpus(melodies=2), by="tune", start="nothing").listener.learned
    plain, probed = (MelodyListener(learned=learned, probe=p).listen(TUNE) for p in (False, True))
    assert_allclose(plain.surprisal, probed.surprisal)
    assert caplog.text.count("--probe changes nothing") == 1


def test_melodies_shorter_than_a_passage_can_be_held_out():
    learned = forehear.learn(corpus(melodies=3, notes=5), by="tune", folds=2, start="nothing")
    assert learned.melodies.midi_pitch_surprisal.notna().all()


def test_learning_refuses_a_figure_bare_pitches_and_an_empty_corpus():
    for bare in (Steps(TUNE), [TUNE, TUNE]):
        with pytest.raises(InputError, match="takes files, folders, Sounds or DataFrames"):
            forehear.learn(bare)
    with pytest.raises(InputError, match="draws no figure"):
        forehear.learn(corpus(melodies=2), "a.png", by="tune", folds=2)
    with pytest.raises(InputError, match="no melodies"):
        MelodyListener().exposed_to([])
