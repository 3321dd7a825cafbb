from itertools import product

import numpy as np
import pandas as pd
import plain_chords
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import InputError, OptimumProcessor, stimuli
from forehear.goldstein import CodingNoise, analysis, spectral_peaks

DESIGN = stimuli.TwoNotes().design(rng=0)
DIOTIC = DESIGN[DESIGN.condition == "diotic"]
NOISES = {
    "U": CodingNoise(),
    "halved": CodingNoise(0.005),
    "flat": lambda hz: np.full_like(hz, 0.01),
}


def both_right(answers):
    return (answers.answer1_hz == answers.f01_hz) & (answers.answer2_hz == answers.f02_hz)


@pytest.mark.parametrize(
    ("noise", "prototype"),
    [
        ("U", "96 93 85 72 59 47 38 30 25"),
        ("halved", "100 100 99 96 89 79 67 56 47"),
        ("flat", "100 99 91 76 61 47 38 31 25"),
    ],
)
def test_harmonic_numbers_are_found_as_in_the_prototype_and_the_closed_form(noise, prototype):
    heard = OptimumProcessor(noise=NOISES[noise], parsing="known").answer(
        DIOTIC, hearings=200, rng=0
    )
    k, f0_hz = np.r_[heard.m, heard.n], np.r_[heard.f01_hz, heard.f02_hz]
    found = pd.Series(np.r_[heard.heard_m, heard.heard_n] == k).groupby(k).mean()
    assert_allclose(found, np.array(prototype.split(), float) / 100, atol=0.015)
    spreads = np.hypot(NOISES[noise](k * f0_hz), NOISES[noise]((k + 1) * f0_hz))
    assert_allclose(
        found, pd.Series(analysis.expected_accuracy(k, spreads)).groupby(k).mean(), atol=0.012
    )


@pytest.mark.parametrize(
    ("noise", "a", "b", "size"),
    [("U", 0.52, 0.45, 364), ("halved", 0.76, 0.66, 316), ("flat", 0.54, 0.47, 344)],
)
def test_the_two_cases_and_the_sensitive_subset(noise, a, b, size):
    for parsing, expected in (("known", a), ("unknown", b)):
        processor = OptimumProcessor(noise=NOISES[noise], parsing=parsing)
        assert both_right(processor.answer(DIOTIC, hearings=100, rng=0)).mean() == pytest.approx(
            expected, abs=0.012
        )
        assert processor.probability(DIOTIC).mean() == pytest.approx(expected, abs=0.012)
    sizes = [analysis.parsing_sensitive(DIOTIC, processor, rng=seed).sum() for seed in range(5)]
    assert np.mean(sizes) == pytest.approx(size, abs=12)


def test_the_fast_path_agrees_with_the_plain_one_stimulus_by_stimulus():
    rng, some = np.random.default_rng(0), DIOTIC.head(12)
    plain = [
        np.mean([plain_chords.names_both(*row, rng) for _ in range(600)])
        for row in some[["f01_hz", "f02_hz", "m", "n"]].values
    ]
    assert_allclose(
        OptimumProcessor(softness=1e-6).probability(some, hearings=5000), plain, atol=0.06
    )


@pytest.mark.parametrize(("count", "tones"), [(2, 1), (4, 2), (5, 2), (7, 2), (7, 3)])
def test_the_search_equals_trying_every_assignment(count, tones):
    hz = np.random.default_rng(count).uniform(400, 3000, count)
    costs = [
        sum(plain_chords.tone(hz[np.equal(labels, n)])[0] for n in range(tones))
        for labels in product(range(tones), repeat=count)
        if np.bincount(labels, minlength=tones).min() >= 2
    ]
    found = OptimumProcessor().identify(hz, tones=tones, readings=6).groupby("reading").cost.first()
    assert found[1] == pytest.approx(min(costs))
    assert found.is_monotonic_increasing


def test_twelve_partials_and_ties():
    hz = np.outer([131, 177, 289, 403], [3, 4, 5]).ravel()
    assert_allclose(OptimumProcessor().identify(hz, tones=4).f0_hz[:4], [131, 177, 289, 403])
    tied = OptimumProcessor().identify([800, 1000, 900, 1125], tones=2, readings=1)
    assert tied.tied.all()
    assert sorted(tied.f0_hz.round()) == [100, 125, 200, 225]


def test_merging_makes_the_ear_conditions_differ():
    close = pd.DataFrame(
        {
            "f01_hz": 200,  # 1000 and 1200 Hz
            "f02_hz": 267,  # 1068 and 1335 Hz, so that only the lower partials merge
            "m": 5,
            "n": 4,
            "ears": ["diotic", "by-note", "parallel", "crossed"],
        }
    )
    diotic, by_note, parallel, crossed = OptimumProcessor(
        parsing="known", resolution_erb=0.6
    ).probability(close, hearings=4000)
    assert_allclose([diotic, by_note], [parallel, crossed], atol=0.03)
    assert diotic < by_note - 0.1
    split = DESIGN[DESIGN.condition.isin(["parallel", "crossed"])]
    assert OptimumProcessor(parsing="by-ear").probability(
        split, hearings=25
    ).mean() == pytest.approx(0.12, abs=0.015)


@pytest.mark.parametrize("parsing", ["known", "unknown"])
def test_notes_whose_partials_all_merge_take_the_two_best_readings(parsing):
    merging = pd.DataFrame({"f01_hz": [200], "f02_hz": 250, "m": 5, "n": 4})  # 1000 and 1225 Hz
    processor = OptimumProcessor(parsing=parsing, resolution_erb=0.35)
    heard = processor.answer(merging, hearings=500, rng=0)
    assert ((heard.heard_m - heard.heard_n).abs() == 1).all()
    assert processor.probability(merging)[0] > 0.5  # one reading taken twice would never be right
    exact = OptimumProcessor(noise=lambda hz: 1e-6 + 0 * hz, parsing=parsing, resolution_erb=0.35)
    best_two = exact.identify([1000, 1225], readings=2).f0_hz
    assert_allclose(exact.answer(merging)[["heard1_hz", "heard2_hz"]].iloc[0], best_two, rtol=1e-4)


def test_the_noise_is_recovered_by_minimum_chi_square():
    rng, ratios, fits = np.random.default_rng(0), [], []
    for _ in range(20):
        answers = (
            OptimumProcessor(parsing="known")
            .answer(DIOTIC, hearings=6, rng=rng)
            .sample(4500, random_state=0)
        )
        accuracy = analysis.harmonic_accuracy(answers)
        noise = analysis.coding_noise(accuracy)
        ratios.append(noise / CodingNoise()(noise.index.to_numpy()))
        fits.append(accuracy.attrs["chi_square"])
    assert_allclose(np.mean(ratios, axis=0), 1, atol=0.04)
    assert np.mean(fits) == pytest.approx(81 - 9, abs=8)  # the cells, less the parameters


@pytest.mark.parametrize("kind", ["one", "both"])
@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
def test_the_answers_tell_how_often_the_harmonic_number_was_right(noise, kind):
    answers = OptimumProcessor(parsing="known", noise=noise).answer(DIOTIC, hearings=200, rng=0)
    is_right = np.r_[answers.heard_m == answers.m, answers.heard_n == answers.n]
    counted = pd.Series(is_right).groupby(np.r_[answers.m, answers.n]).mean()
    assert_allclose(analysis.harmonic_accuracy(answers, kind), counted, atol=0.01)


@pytest.mark.parametrize("kind", ["one", "both"])
def test_the_accuracy_of_a_listener_who_guesses_is_recovered(kind):
    rng, truth = np.random.default_rng(0), pd.Series(np.linspace(0.95, 0.25, 9), range(2, 11))
    trials = pd.concat([DIOTIC] * 200, ignore_index=True)
    notes_hz = np.array(OptimumProcessor().notes_hz)
    preference = rng.random((len(trials), len(notes_hz)))
    for note, number in (("f01_hz", "m"), ("f02_hz", "n")):
        is_known = rng.random(len(trials)) < trials[number].map(truth).to_numpy()
        preference += (trials[[note]].to_numpy() == notes_hz) * is_known[:, None]
    trials[["answer1_hz", "answer2_hz"]] = notes_hz[preference.argsort()[:, -2:]]
    assert_allclose(analysis.harmonic_accuracy(trials, kind, decision="guess"), truth, atol=0.015)


def test_dependence_between_the_notes_shows():
    answers = OptimumProcessor(parsing="known").answer(DIOTIC, hearings=100, rng=0)
    # Whenever the clearer note is right, this listener loses the other half of the time.
    lost = (
        (answers.m < answers.n) & (answers.answer1_hz == answers.f01_hz) & (answers.index % 2 == 0)
    )
    hindered = answers.assign(answer2_hz=answers.answer2_hz.mask(lost, 1))
    free, bound = (analysis.independence(each) for each in (answers, hindered))
    assert free.difference.abs().max() < 0.03
    assert bound.attrs["slope"] < free.attrs["slope"] - 0.002


def test_the_distance():
    trial = pd.DataFrame({"f01_hz": [200], "f02_hz": 300, "m": 3, "n": 2})  # 600 800 600 900
    assert analysis.distance(trial) == pytest.approx(100 * 100 / 850)


def test_the_command_reads_partials_and_recordings(run):
    run("pitch --tones 2 -o given.csv --partials", "600 800 1250 1500")
    assert list(pd.read_csv("given.csv").harmonics[:2]) == ["3 4", "5 6"]
    paradigm = stimuli.TwoNotes(ears="by-note", notes_hz=[200, 250])
    sound = paradigm.render(
        {"condition": "by-note", "partials_hz": [600, 800, 1250, 1500], "sound_seed": 0}
    )
    assert_allclose(spectral_peaks(sound), [600, 800, 1250, 1500], atol=1)
    time_s = np.arange(16_000) / 16_000
    chord = sum(
        np.sin(2 * np.pi * h * hz * time_s) / h / 8 for hz in (220, 330) for h in range(1, 7)
    )
    for each, expected in ((sound, [200, 250]), (forehear.Sound(chord, 16_000), [220, 330])):
        forehear.write_sound(each, "a.wav")
        assert run("pitch a.wav --at 0.35 --tones 2 -o a.csv")[0] == 0
        assert_allclose(pd.read_csv("a.csv").f0_hz[:2], expected, atol=0.5)
    assert "a tone needs two" in run("pitch a.wav --at 0.35 --tones 7")[2]


def test_a_simulated_listener_is_fitted(run):
    pd.concat([DIOTIC] * 3).drop(columns="partials_hz").to_csv("trials.csv", index=False)
    run("simulate two-notes trials.csv --parsing known --floor 0.007 --seed 0 -o one.csv")
    assert run("fit two-notes one.csv -o fit")[0] == 0
    row = pd.read_csv("fit/listeners.csv").iloc[0]
    assert row.model == "known"
    assert 0.006 < row.floor_low < 0.007 < row.floor_high < 0.008
    assert row.curvature_low < 0.25 < row.curvature_high


@pytest.mark.parametrize(
    ("partials", "tones", "message"),
    [
        (range(100, 1400, 100), 2, "from 2 to 12; got 13"),
        ([200, 400, 600], 2, "with 3 partials"),
        ([0, 5], 1, "each partial"),
    ],
)
def test_refusals(partials, tones, message):
    with pytest.raises(InputError, match=message):
        OptimumProcessor().identify(partials, tones=tones)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p, t: p.identify([600, 800], readings=0), "readings must be"),
        (lambda p, t: p.identify([600, 800], skip_cost=-1), "skip_cost must be"),
        (lambda p, t: p.answer(t.drop(columns="m")), "no column m"),
        (lambda p, t: p.answer(t.assign(m=0)), "must be at least 1"),
        (lambda p, t: p.probability(t.assign(ears="Crossed")), "ears must be one of diotic"),
        (lambda p, t: analysis.scores(t), "no column answer1_hz"),
    ],
)
def test_refusals_of_settings_and_trials(call, message):
    trials = pd.DataFrame({"f01_hz": [200], "f02_hz": [250], "m": [3], "n": [4]})
    with pytest.raises(InputError, match=message):
        call(OptimumProcessor(), trials)


def test_accuracy_at_the_extremes_and_with_answers_that_are_not_notes():
    trials = stimuli.TwoNotes(ears="diotic", harmonics=[1, 4, 20]).design(rng=0)
    perfect = trials.assign(answer1_hz=trials.f01_hz, answer2_hz=trials.f02_hz)
    assert (analysis.harmonic_accuracy(perfect) > 0.9).all()
    rng = np.random.default_rng(0)
    guesses = pd.concat([DIOTIC] * 20, ignore_index=True)
    guesses[["answer1_hz", "answer2_hz"]] = rng.permutation(guesses[["f01_hz", "f02_hz"]])
    assert (analysis.harmonic_accuracy(guesses) < 0.1).all()
    with pytest.raises(InputError, match="round the answers to the notes on offer"):
        analysis.harmonic_accuracy(perfect.assign(answer1_hz=rng.uniform(200, 300, len(trials))))
