"""The melody listener against a plain version, and the laws that it obeys."""

import itertools
import json

import numpy as np
import pandas as pd
import plain_melody
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import forehear
from forehear import InputError, MelodyListener, Steps
from forehear.io.midi import read_score
from forehear.melody import context, keys, rhythm
from forehear.melody.notes import notes_of
from forehear.melody.weights import SHIPPED_FILE, shipped

LISTENER, EXTRAS = MelodyListener(), MelodyListener.extras
# "Frère Jacques" in F, and then some leaps that are too wide to predict.
TUNE = np.array(
    [65, 67, 69, 65] * 2 + [69, 70, 72] * 2 + [72, 74, 72, 70, 69, 65] * 2 + [65, 60, 65]
)
BEATS = np.array([1] * 8 + [1, 1, 2] * 2 + [0.75, 0.25, 0.5, 0.5, 1, 1] * 2 + [1, 1, 2])
TIMES_S = (np.cumsum(BEATS) - BEATS) / 2
WILD, WILD_S = (
    np.append(TUNE, [120, 127, 126, 3, 0, 65]),
    np.append(TIMES_S, [17, 17.01, 40, 41, 42, 43]),
)


def heard(pitches=TUNE, times_s=TIMES_S, *, listener=LISTENER, extras=EXTRAS, **options):
    steps = Steps(pitches, "midi_pitch", time_s=times_s, **options)
    return listener.listen(listener.with_derived(steps), extras=extras)


@pytest.mark.parametrize(
    ("times_s", "settings"), [(WILD_S, {}), (None, {"probe": True}), (WILD_S, {"memory": 5})]
)
def test_pitches_agree_with_a_plain_version(times_s, settings):
    tables = context.LAYOUT.tables(shipped().pitch)
    p, beliefs = plain_melody.pitches(shipped(), tables, WILD, times_s, **settings)
    result = heard(WILD, times_s, listener=MelodyListener(**settings))
    assert_allclose(result.distribution[1:], p, rtol=1e-5)
    assert_allclose(result["keys"][1:], beliefs, rtol=1e-9)
    assert_allclose(result.surprisal[1:, 0], -np.log2(p[np.arange(len(p)), WILD[1:]]), atol=1e-5)
    assert_allclose(result.entropy[1:, 0], -np.sum(p * np.log2(p), axis=1), atol=1e-5)
    assert_array_equal(result.predicted[1:, 0], p.argmax(axis=1))


def test_onsets_agree_with_a_plain_version():
    p = plain_melody.onsets(rhythm.LAYOUT.tables(shipped().rhythm), WILD, WILD_S)
    result, gaps_s = heard(WILD, WILD_S), np.diff(WILD_S)
    came = np.abs(np.log(gaps_s[1:] / gaps_s[:-1])[:, None] - np.log(rhythm.RATIOS)).argmin(axis=1)
    assert_allclose(result.ratio_distribution[2:], p, rtol=1e-5)
    assert_allclose(result.surprisal[2:, 1], -np.log2(p[np.arange(len(p)), came]), atol=1e-5)
    assert_allclose(result.predicted[2:, 1], gaps_s[:-1] * rhythm.RATIOS[p.argmax(axis=1)])
    assert np.isnan(result.surprisal[:2, 1]).all()


def test_the_key_filter_counts_what_every_path_of_keys_gives():
    pitch, profile = np.array([62, 67, 65]), keys._PROFILES.ravel()
    degrees = np.array(
        [[12 * m + (x - tonic) % 12 for m, tonic in plain_melody.KEYS] for x in pitch]
    )
    reached = np.arange(24)[:, None] // 12 * 12 + (np.arange(24)[:, None] + np.arange(-19, 20)) % 12
    moves = profile[reached] * np.exp(-np.abs(np.arange(-19, 20)) / 2.5)
    moves /= moves.sum(axis=1, keepdims=True)
    first, counts = np.zeros(24), np.zeros((24, 39))
    for a, b, c in itertools.product(range(24), repeat=3):
        p = profile[degrees[0, a]] * moves[degrees[0, b], 24] * moves[degrees[1, c], 17]
        p *= (
            (0.99 * (a == b) + 0.01 / 24)
            * (0.99 * (b == c) + 0.01 / 24)
            * (30 if c % 12 == 5 else 1)
        )
        first[degrees[0, a]] += p
        counts[[degrees[0, b], degrees[1, c]], [24, 17]] += p
    notes = notes_of(pitch, np.full(3, np.nan), np.arange(3))
    fitted = keys.fit_keys(notes, notes.next_length_class, np.array([True]))
    counts, first = counts / first.sum() + 20 * moves, first / first.sum() + 5 * profile
    assert_allclose(fitted.first, first / first.sum())
    assert_allclose(fitted.moves, counts / counts.sum(axis=1, keepdims=True))


def test_distributions_sum_to_one_and_terms_to_the_surprisal():
    result = heard(WILD, WILD_S)
    for name in ("distribution", "keys", "ratio_distribution"):
        assert_allclose(result[name].values[2:].sum(axis=1), 1)
    terms = forehear.to_frame(result).filter(like="_term")
    assert_allclose(terms.sum(axis=1), (result.surprisal - result.entropy)[:, 0], atol=1e-9)
    assert terms.other_term[1 : len(TUNE)].abs().mean() < 0.2
    assert terms.repetition_term[20:26].mean() < -0.3  # the second time that the phrase comes


def test_a_note_outside_the_key_is_blamed_on_the_key():
    last = forehear.to_frame(heard([*TUNE, 66], None)).iloc[-1]
    assert last.key_term + last.degree_term > 2 * abs(last.range_term + last.interval_term)
    assert heard().key[-1] == "F major"
    assert heard([69, 71, 72, 74, 76, 72, 71, 68, 69], None).key[-1] == "A minor"


@pytest.mark.parametrize("count", [1, 2, 3, 20])
def test_later_notes_change_no_earlier_output(count):
    whole, opening = heard(), heard(TUNE[:count], TIMES_S[:count])
    for name in opening.keys() - {"key"}:
        assert_allclose(whole[name][:count], opening[name], atol=1e-9, err_msg=name)


def test_a_note_does_not_inform_its_own_prediction():
    other = heard([*TUNE[:-1], 80])
    assert_allclose(other.distribution, heard().distribution, atol=1e-12)
    late = heard([*TUNE[:-1], 80], [*TIMES_S[:-1], 99])
    assert_allclose(late.ratio_distribution, heard().ratio_distribution, atol=1e-12)


@pytest.mark.parametrize(("semitones", "pace"), [(0, 0.37), (-7, 1), (13, 3.1), (0.4, 1)])
def test_tempo_and_transposition_change_nothing_after_the_first_note(semitones, pace):
    moved = heard(TUNE + semitones, 5 + TIMES_S * pace)
    assert_allclose(moved.surprisal[1:], heard().surprisal[1:], atol=1e-5)
    assert_allclose(moved.predicted[1:, 0], heard().predicted[1:, 0] + semitones)


def test_a_singer_who_drifts_is_heard_in_tune():
    rng = np.random.default_rng(0)
    sung = TUNE + np.linspace(0.3, -0.9, len(TUNE)) + rng.normal(0, 0.05, len(TUNE))
    assert (np.round(sung) != TUNE).any()
    assert_allclose(heard(sung).surprisal, heard().surprisal)


def test_a_performers_timing_changes_little():
    gaps_s = np.diff(TIMES_S) * np.exp(np.random.default_rng(0).normal(0, 0.04, len(TUNE) - 1))
    played = heard(TUNE, np.append(0, np.cumsum(gaps_s * np.linspace(1, 1.2, len(gaps_s)))))
    assert np.nanmean(np.abs(played.surprisal - heard().surprisal)) < 0.15


def test_a_probe_changes_only_each_melodys_last_note():
    groups = np.arange(len(TUNE)) // 14
    probed = heard(listener=MelodyListener(probe=True), groups=groups).surprisal[:, 0]
    is_changed = np.abs(probed - heard(groups=groups).surprisal[:, 0]) > 1e-9
    assert np.flatnonzero(is_changed).tolist() == [13, 27]  # the third melody is a single note


def test_rests_are_skipped_and_groups_may_be_interleaved():
    pitches = np.column_stack([TUNE, np.full(len(TUNE), np.nan), TUNE[::-1]]).ravel()
    times_s, groups = (TIMES_S[:, None] + [0, 0.1, 0]).ravel(), ["a", "a", "b"] * len(TUNE)
    result = heard(pitches, times_s, groups=groups)
    assert_allclose(result.surprisal[::3], heard().surprisal, atol=1e-6)
    assert_allclose(result.surprisal[2::3], heard(TUNE[::-1]).surprisal, atol=1e-6)
    assert np.isnan(result.joint_surprisal[1::3]).all()
    assert set(result.key.values[1::3]) == {""}


def test_gaps_may_be_given_in_place_of_times():
    pitches, times_s = np.insert(TUNE * 1.0, 5, np.nan), np.insert(TIMES_S, 5, 2.2)
    table = pd.DataFrame({"ioi_s": np.diff(times_s, prepend=np.nan), "midi_pitch": pitches})
    bits = np.delete(LISTENER.listen(Steps(table)).surprisal.values, 5, axis=0)
    assert_allclose(bits[:, ::-1], heard().surprisal, atol=1e-6)


def test_a_stream_gives_what_listen_does_across_blocks_and_beyond_its_memory():
    listener = MelodyListener(memory=120)
    pitches, times_s = np.tile(TUNE, 10) + 0.2, np.cumsum(np.roll(np.tile(BEATS, 10), 1))
    pitches[::17] += 2
    whole, stream = heard(pitches, times_s, listener=listener), listener.stream()
    told = [stream.step(*note) for note in zip(pitches[:-1], times_s[:-1], strict=True)]
    assert_allclose(stream.forecast(times_s[-1]), whole.distribution[-1], atol=1e-9)
    assert_allclose([*stream.forecast_onset().values()], whole.ratio_distribution[-1], atol=1e-9)
    table = pd.DataFrame([*told, stream.step(pitches[-1], times_s[-1])])
    assert_allclose(table[["surprisal", "ioi_surprisal"]], whole.surprisal, atol=1e-6)
    assert_allclose(table[["entropy", "ioi_entropy"]], whole.entropy, atol=1e-6)
    assert_allclose(table.predicted, whole.predicted[:, 0])
    assert table.key.tolist() == whole.key.values.tolist()


def test_a_stream_is_unharmed_by_a_note_that_it_refuses():
    stream = LISTENER.stream()
    stream.step(TUNE[0], 0)
    for note, message in [
        ((67, 0), "after the last"),
        ((67,), "every note"),
        ((440, 1), "0 to 127"),
    ]:
        with pytest.raises(InputError, match=message):
            stream.step(*note)
    assert stream.step(TUNE[1], 0.5).surprisal == pytest.approx(heard().surprisal[1, 0])


def test_a_long_piece_is_predicted_as_well_late_as_early():
    rng = np.random.default_rng(0)
    verse = np.concatenate(
        [rng.permutation(TUNE[:28].reshape(7, 4)).ravel() + rng.integers(5) for _ in range(25)]
    )
    bits = LISTENER.listen(np.tile(verse, 10)).joint_surprisal.values.reshape(10, -1).mean(axis=1)
    assert bits[-1] < bits[0] + 0.05
    assert bits[-1] == pytest.approx(bits[1], abs=1e-3)


@pytest.mark.parametrize("memory", [512, 3000])
def test_a_long_steady_drone_stays_unsurprising_until_it_changes(memory):
    pitches, times_s = [*[60] * 2000, 61], [*range(2000), 2002]
    bits = heard(pitches, times_s, listener=MelodyListener(memory=memory), extras=()).surprisal
    assert (bits[100:-1] < 0.3).all()
    assert (bits[-1] > 6).all()


def test_a_sample_is_as_surprising_as_its_entropy_says_and_survives_midi(tmp_path):
    melody = LISTENER.sample(300, tmp_path / "tune.mid", rng=0, opening=TUNE[:4] + 0.25)
    notes, result = read_score(tmp_path / "tune.mid").notes, LISTENER.listen(melody)
    assert_allclose(notes.midi_pitch, melody.values[:, 0], atol=1e-3)
    assert_allclose(notes[["onset_s", "duration_s"]].T, [melody.time_s, melody.duration_s])
    assert set(melody.duration_s * 8) <= {1, 2, 3, 4, 6, 8, 12, 16}
    excess = (result.surprisal - result.entropy).values[4:]
    assert abs(excess.mean()) < 3 * excess.std() / np.sqrt(len(excess))
    again = LISTENER.sample(10, rng=0, opening=TUNE[:4] + 0.25)
    assert_array_equal(again.values, melody.values[:14])
    assert set(np.diff(MelodyListener(timing=False).sample(5, rng=0).time_s)) == {0.5}


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (Steps([440, 494]), "number 1 is 440; the name of a column of frequencies must end in _hz"),
        (Steps([110, 98], "f0_hz"), "f0_hz is in hertz, but .* heard as MIDI numbers"),
        (Steps([60, 62], "level_db"), "hears one pitch.*got level_db"),
        (Steps([[60, 61]], ["a", "b"]), "hears one pitch"),
        (Steps([60, 62, 64], time_s=[0, 1, 1]), "note number 3 does not start after"),
        (Steps([np.nan]), "every pitch is missing"),
    ],
)
def test_what_is_not_a_melody_is_refused(steps, message):
    with pytest.raises(InputError, match=message):
        LISTENER.listen(steps)


def test_the_weights_are_small_and_stay_out_of_results():
    assert SHIPPED_FILE.stat().st_size < 300_000
    assert json.loads(heard().attrs["settings"])["model"]["learned"] is None


def test_a_melody_of_the_training_corpus_is_noticed_and_others_are_predicted_well(data, caplog):
    table = pd.read_csv(data / "melody/training_melodies.csv").groupby("split").head(40)
    for split, melodies in table.groupby("split"):
        caplog.clear()
        notes = melodies.midi_pitches.str.split().explode().astype(int)
        bits = LISTENER.listen(Steps(notes + 1, groups=notes.index)).joint_surprisal.mean()
        assert ("40 of 40 melodies" in caplog.text) == (split == "train")
        assert bits < 2.5


def test_a_frequency_beyond_midi_is_refused_in_hertz():
    with pytest.raises(InputError, match="12,543 Hz, but number 2 is 16000"):
        forehear.expect(pd.DataFrame({"f0_hz": [440, 16000]}), listener="melody", features="f0_hz")


def test_a_rest_that_is_written_as_zero_is_noticed(caplog):
    LISTENER.listen([60, np.nan, 62])
    assert not caplog.text
    LISTENER.listen([60, 0, 62])
    assert "such as number 2, are below 16 Hz" in caplog.text
