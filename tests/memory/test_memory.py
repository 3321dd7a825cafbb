import json
from dataclasses import replace

import numpy as np
import pandas as pd
import plain_memory
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import InputError, MemoryListener, Steps

POOL = np.arange(0, 40, 2)
CYCLE = [0, 14, 6, 30, 22, 10, 36, 2, 18, 26]
IDEAL = MemoryListener(prior={"values": POOL})
HUMAN = MemoryListener(preset="human", prior={"values": POOL})


def timed(x, interval_s=0.05, **options):
    return Steps(x, time_s=np.arange(len(x)) * interval_s, **options)


def session(trials):
    groups = np.repeat(range(len(trials)), [len(x) for x in trials])
    return timed(np.concatenate(trials), groups=groups)


@pytest.mark.parametrize(
    ("listener", "regular", "bits"),
    [
        (
            HUMAN,
            [0, 0.0049, 0.0104, 0.0246, 0.0892, 0.6479, 0.5285, 0.3314, 0.1686],
            [5.613, 5.324, 5.322, 5.314, 5.283, 4.917, 5.350, 5.357, 5.331],
        ),
        (
            IDEAL,
            [0, 0, 0.1137, 0.9984, 0.9995, 0.9995, 0.4845, 0.0002, 0.0001],
            [4.647, 4.651, 4.486, 0.381, 0.354, 0.354, 10.261, 4.674, 4.661],
        ),
    ],
)
def test_the_reference_values(listener, regular, bits):
    heard = listener.listen(timed([*CYCLE * 4, 8, 32, 16, 4, 38, 20]))
    heard = heard.isel(time=np.array([1, 10, 12, 15, 20, 40, 41, 43, 46]) - 1)
    assert_allclose(heard.regular_probability, regular, atol=5e-5)
    assert_allclose(heard.joint_surprisal, bits, atol=5e-4)
    assert_allclose(heard.surprisal[:, 0], heard.joint_surprisal)


@pytest.mark.parametrize("longest", [5, 16, 35])
@pytest.mark.parametrize("preset", ["ideal", "human"])
def test_uneven_onsets_silences_and_two_features_follow_the_equations(preset, longest):
    rng = np.random.default_rng(0)
    x = np.resize(rng.uniform(0, 20, (4, 2)), (45, 2)) + rng.normal(0, 0.3, (45, 2))
    x[[7, 20]], x[12, 0], x[13, 1] = np.nan, np.nan, np.nan
    gaps_s, intervals_s = rng.uniform(0.05, 0.15, 44), [0.05]
    for n, gap_s in enumerate(gaps_s):
        intervals_s.append(intervals_s[-1] + (gap_s - intervals_s[-1]) / min(n + 1, longest))
    onsets_s, pools = np.append(0, gaps_s.cumsum()), [v[~np.isnan(v)] for v in x.T]
    listener = MemoryListener(preset=preset, longest_period=longest)
    heard = listener.listen(Steps(x, time_s=onsets_s))
    bits, regular, _ = plain_memory.memory(x, onsets_s, pools, listener, intervals_s)
    assert_allclose(heard.joint_surprisal, bits, atol=1e-4)
    assert_allclose(heard.regular_probability, regular, atol=1e-5)


def test_a_rest_keeps_its_place_in_the_cycle():
    assert IDEAL.listen([0, 14, np.nan, 30, 22] * 4).period[-1] == 5


def test_a_pause_is_not_a_slower_tempo():
    onsets_s = np.arange(80) * 0.05 + 60 * (np.arange(80) >= 40)
    paused = IDEAL.listen(Steps(CYCLE * 8, time_s=onsets_s)).joint_surprisal
    assert_allclose(paused, IDEAL.listen(timed(CYCLE * 8)).joint_surprisal, atol=0.1)


@pytest.mark.parametrize("listener", [IDEAL, HUMAN, replace(HUMAN, store=True, store_hazard=0.2)])
def test_the_forecast_is_a_density_and_gives_the_next_surprisal(listener):
    stream, grid = listener.stream(), np.linspace(-15, 55, 2801)
    for _ in range(2):
        stream.end_trial()
        stream.steps(CYCLE * 3, np.arange(30) * 0.05)
    density = stream.forecast(grid, time_s=1.5)
    assert np.trapezoid(density, grid) == pytest.approx(1, abs=1e-9)
    heard = stream.step(1.0, 1.5)
    assert heard.joint_surprisal == pytest.approx(-np.log2(np.interp(1, grid, density)), abs=1e-4)
    assert heard.predicted[0] == pytest.approx(np.trapezoid(grid * density, grid))


def test_a_stream_gives_what_listen_does_across_trials():
    rng = np.random.default_rng(1)
    trials = [np.append(rng.choice(POOL, 9), CYCLE * 3) for _ in range(3)]
    listener = replace(HUMAN, store=True)
    stream, regular = listener.stream(), []
    for x in trials:
        regular += [stream.step(v, 0.05 * n).regular_probability for n, v in enumerate(x)]
        stream.end_trial()
    assert_allclose(listener.listen(session(trials)).regular_probability, regular, atol=1e-12)


def test_the_prior_over_lags_is_learned_from_each_trial_in_turn():
    x, counts = np.array(CYCLE * 4, float), 0
    heard = HUMAN.listen(session([x] * 3)).regular_probability.values.reshape(3, -1)
    for got in heard:
        _, regular, belief = plain_memory.memory(
            x[:, None], np.arange(40) * 0.05, [POOL], HUMAN, [0.05] * 40, counts
        )
        assert_allclose(got, regular, atol=1e-5)
        counts = HUMAN.retain * counts + HUMAN.learn * belief
    assert heard[2, 19] > heard[1, 19] > heard[0, 19]


def test_a_stored_pattern_is_known_in_its_first_cycle_and_is_later_forgotten():
    rng, listener = np.random.default_rng(2), replace(IDEAL, store=True, store_strength=0.9)
    others = [np.tile(rng.permutation(POOL)[:10], 3) for _ in range(12)]

    def in_first_cycle(listener, between):
        heard = listener.listen(session([CYCLE * 3, *between, np.roll(CYCLE, 3)]))
        return heard.regular_probability.values[-1], heard.period.values[-1]

    assert in_first_cycle(listener, others) == (pytest.approx(1, abs=0.01), 10)
    assert in_first_cycle(IDEAL, others)[0] < 0.01
    assert in_first_cycle(replace(listener, store_retain=0.6), others)[0] < 0.05


def test_the_store_counts_a_rotated_pattern_as_the_same_one():
    turns = [np.tile(np.roll(CYCLE, n), 4) for n in (0, 3, 7)]
    exposed = replace(HUMAN, store=True, store_retain=1).exposed_to([session(turns)])
    assert [(len(p["cycle"]), p["count"]) for p in exposed.learned["patterns"]] == [(10, 3)]


def test_what_was_learned_survives_json_and_equals_hearing_it_first():
    trials = [np.array([0, 14, np.nan, 30, 22] * 6)] * 2
    exposed = MemoryListener(preset="human", store=True).exposed_to([timed(trials[0])])
    saved = MemoryListener.from_dict(json.loads(json.dumps(exposed.to_dict(), allow_nan=False)))
    whole = replace(exposed, learned=None).listen(session(trials))
    assert_allclose(saved.listen(timed(trials[1])).joint_surprisal, whole.joint_surprisal[30:])


def test_the_end_of_a_pattern_is_told_from_never_having_had_one():
    random = [8, 32, 16, 4, 38, 20]
    assert IDEAL.listen(CYCLE * 3 + random).ended_probability[-1] > 0.99
    assert IDEAL.listen(CYCLE + random).ended_probability.max() < 0.01


def test_labels_are_heard_by_name_and_their_probabilities_sum_to_one():
    listener = MemoryListener(prior={"labels": ["ku", "ba", "ti"]})
    opening = ["ba", "ba", "ku"] * 5
    lasts = [listener.listen(Steps.of_labels([*opening, x])) for x in ("ba", "ku", "ti")]
    assert sum(2 ** -x.joint_surprisal.values[-1] for x in lasts) == pytest.approx(1)
    assert forehear.to_frame(lasts[0]).x_predicted.iloc[-1] == "ba"
    assert np.isfinite(listener.listen(Steps.of_labels([*opening, "new"])).joint_surprisal).all()


def test_a_large_pool_is_binned_and_an_outlier_is_finite():
    x = np.random.default_rng(3).uniform(0, 40, 4000)
    listener = MemoryListener().with_prior_from([x])
    assert listener.listen(x).joint_surprisal.mean() == pytest.approx(np.log2(40), abs=0.05)
    assert np.isfinite(listener.listen([20, 1e9, 20, 1e9, -1e100]).joint_surprisal).all()


def test_a_feature_that_is_no_pitch_is_heard_alike_in_any_unit():
    a, b = (
        forehear.expect(pd.DataFrame({"gap": np.multiply(CYCLE * 3, k)}), listener="memory")
        for k in (1e-3, 1e3)
    )
    assert_allclose(a.regular_probability, b.regular_probability, atol=1e-9)
    assert a.regular_probability[-1] > 0.99


def test_overlapping_frames_teach_each_other_nothing_and_are_heard_in_semitones():
    hz = np.repeat(222 * 2 ** (np.array(CYCLE * 4) / 12), 800)
    sound = forehear.Sound(0.1 * np.sin(2 * np.pi * hz.cumsum() / 16_000), 16_000)
    a, b = (forehear.expect(sound, listener="memory", preset="human", learn=x) for x in (0, 5))
    assert a.regular_probability.equals(b.regular_probability)
    assert a.step_input.sel(feature="centroid_hz").max() < 128


def test_another_preset_replaces_only_what_the_first_one_gave():
    changed = replace(MemoryListener(leave=0.3), preset="human")
    assert (changed.leave, changed.decay_s) == (0.3, 2.4)
    assert not MemoryListener(preset="human", decay_s=np.inf, blur=0).needs_clock


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: HUMAN.listen(CYCLE), "needs the time of each step"),
        (lambda: IDEAL.listen(Steps([1, 2, 3], time_s=[0, 2, 1])), "backwards at step number 3"),
        (lambda: IDEAL.listen(Steps.of_labels("AB")), "prior has values, but the input has labels"),
        (lambda: IDEAL.listen([[1, 2]]), "input has values and values"),
        (lambda: MemoryListener().stream(), "a prior is needed"),
        (lambda: HUMAN.stream().step(2), "give each tone's time_s"),
        (lambda: HUMAN.stream().steps([2, 4], [1, 0]), "run forward"),
        (lambda: MemoryListener(prior={"labels": ["A"]}).stream().step(1), "label's position"),
        (lambda: MemoryListener(preset="humane"), "Did you mean human"),
        (lambda: MemoryListener(strength=2), "strength must be a number from 0 to 1"),
        (lambda: MemoryListener(prior={"values": [1], "weights": [0]}), "needs a pool"),
        (lambda: replace(IDEAL, learned={"patterns": [{"cycle": [1]}]}), "as a stream gave it"),
        (lambda: replace(IDEAL, units=[1, 2]).listen(CYCLE), "one for each of 1 feature"),
    ],
)
def test_refusals(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_the_command_carries_across_trials_draws_and_saves_its_listener(run, tmp_path):
    tones = session([CYCLE * 3] * 2)
    columns = {"tone_hz": 222 * 2 ** (tones.values[:, 0] / 12), "trial": tones.groups}
    pd.DataFrame(columns).to_csv("tones.csv", index=False)
    heard = "expect tones.csv --feature tone_hz --by trial --frame 0.05"
    options = "--listener memory --preset human --store -o a.csv -o a.png -o a.json"
    assert run(f"{heard} {options}")[0] == run(f"{heard} --model a.json -o b.csv")[0] == 0
    table = pd.read_csv("a.csv")
    assert table.equals(pd.read_csv("b.csv"))
    assert table.regular_probability[49] > table.regular_probability[19]
    assert "most often with a period of 10" in run(f"{heard} --listener memory")[1]
