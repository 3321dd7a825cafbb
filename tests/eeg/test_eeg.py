import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats
from statsmodels.formula.api import mixedlm

from forehear import InputError, eeg

SPAN_S = (-0.1, 0.4)


def events_of(rng, count=400):
    samples = 128 + rng.integers(12, 22, count).cumsum()
    return pd.DataFrame({"time_s": samples / 128, "x": rng.exponential(size=count)})


@pytest.fixture(scope="module")
def events():
    return events_of(np.random.default_rng(0))


@pytest.fixture(scope="module")
def raw(events):
    return eeg.simulate(events, {"x": (0.125, -4)}, rng=0).pick(["FCz", "Cz", "Oz"])


def with_triggers(raw, events):
    pulses = np.zeros((1, raw.n_times))
    pulses[0, np.rint(events.time_s * 128).astype(int)] = 1 + np.arange(len(events)) % 2
    stim = mne.io.RawArray(pulses, mne.create_info(["STI"], 128, "stim"))
    return raw.copy().add_channels([stim], force_update_info=True)


def test_overlap_is_corrected_as_by_mne(raw, events):
    found = eeg.rerp(raw, events, "x", span_s=(-0.125, 0.375))
    marks = eeg.epochs(raw, events).events
    covered = raw.get_data(start=marks[0, 0] - 16, stop=marks[-1, 0] + 49)
    peer = mne.stats.linear_regression_raw(
        raw.copy().apply_function(lambda x: x - covered.mean(axis=1)[:, None], channel_wise=False),
        marks,
        {"intercept": 1},
        tmin=-0.125,
        tmax=0.375,
        covariates={"x": (events.x - events.x.mean()).to_numpy()},
    )
    for name in ("intercept", "x"):
        assert_allclose(found.evoked(name).data, peer[name].data, atol=1e-11)


def test_without_overlap_it_is_a_regression_of_epochs(raw, events):
    found = eeg.rerp(raw, events, "x", span_s=SPAN_S, overlap=False)
    data = eeg.epochs(raw, events, span_s=SPAN_S).get_data()
    slopes = np.polyfit(events.x, data.reshape(len(data), -1), 1)[0].reshape(data.shape[1:])
    assert_allclose(found.evoked("x").data, slopes, atol=1e-12)


def test_a_slow_predictor_at_an_even_pace_needs_the_correction():
    rng = np.random.default_rng(0)
    x = np.convolve(rng.normal(size=602), np.ones(3), "valid")
    events = pd.DataFrame({"time_s": 1 + np.arange(600) / 8, "x": x})
    raw = eeg.simulate(events, {"x": (0.125, 2)}, noise_uv=0.01, rng=0).pick(["FCz"])
    for overlap, echo_uv in [(True, 0), (False, 4 / 3)]:
        table = eeg.rerp(raw, events, "x", span_s=SPAN_S, overlap=overlap).to_frame()
        beta = table[table.predictor == "x"].set_index("time_s").beta_uv
        assert_allclose(beta[[0.125, 0.25]], [2, echo_uv], atol=0.15)


def test_t_is_calibrated_in_correlated_noise(raw, events):
    rng, ts = np.random.default_rng(0), []
    for _ in range(30):
        table = eeg.rerp(raw, events.assign(x=rng.permutation(events.x)), "x").to_frame()
        ts.append(table.t[table.predictor == "x"])
    assert np.std(ts) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("large", [1, 3, 10])
def test_t_is_calibrated_for_a_predictor_with_few_large_values(raw, events, large):
    rng, ts = np.random.default_rng(0), []
    for _ in range(10):
        x = rng.normal(0, 0.01, len(events)) + (rng.permutation(len(events)) < large)
        table = eeg.rerp(raw, events.assign(x=x), "x", span_s=SPAN_S).to_frame()
        ts.append(table.t[table.predictor == "x"])
    assert np.std(ts) == pytest.approx(1, abs=0.15)


def test_a_projector_applies_to_the_regression_as_it_does_to_epochs(raw, events):
    waiting, applied = (raw.copy().set_eeg_reference(projection=p) for p in (True, False))
    one, other = (eeg.rerp(own, events, "x", span_s=SPAN_S) for own in (waiting, applied))
    assert_allclose(one.estimates, other.estimates, atol=1e-14)


def test_triggers_and_bad_channels_stay_out_of_measures(raw, events):
    marked = with_triggers(raw, events)
    marked.info["bads"] = ["Oz"]
    ours = eeg.epochs(marked, events, span_s=SPAN_S, reject=False)
    theirs = mne.Epochs(marked, ours.events, None, *SPAN_S, None, metadata=events, preload=True)
    for measure in (
        lambda own: eeg.amplitudes(own, (0, 0.2)).amplitude,
        lambda own: eeg.rms_db(own.average("all"), (0.1, 0.2), (-0.1, 0)),
        lambda own: eeg.phase_locking_change(own, np.full(400, 0.15), 16, tones=2).change,
        lambda own: eeg.most_repeatable(own, components=1).get_data(ours.ch_names),
        lambda own: eeg.group([own[::2].average("all"), own.average("all")]).estimates,
    ):
        assert_allclose(measure(theirs), measure(ours))


def test_an_artefact_is_rejected(raw, events):
    spoiled = raw.copy()
    spoiled[0, 3000:3010] = 5e-3
    clean, kept, rejected = (
        eeg.rerp(own, events, "x", reject=reject).evoked("x").data
        for own, reject in [(raw, True), (spoiled, False), (spoiled, True)]
    )
    assert np.abs(rejected - clean).max() < 0.3e-6 < 3e-6 < np.abs(kept - clean).max()


@pytest.mark.parametrize("rate_hz", [128, 1024])
def test_a_cropped_recording_gives_the_same_answer(raw, events, rate_hz):
    whole = raw.copy().resample(rate_hz).filter(None, 30)
    later = events[events.time_s > 21]
    one, other = (eeg.rerp(own, later, "x") for own in (whole, whole.copy().crop(20.001)))
    assert_allclose(one.estimates, other.estimates, atol=1e-14)
    assert one.evoked("x").get_peak()[1] == pytest.approx(0.125, abs=0.01)


def test_triggers_settle_where_a_cropped_recording_starts(raw, events):
    cropped = with_triggers(raw, events).crop(0.5)
    for times_s in (events.time_s, events.time_s - 0.5):
        placed = eeg.place(cropped, events.assign(time_s=times_s))
        assert_array_equal(placed.mne_sample, events.time_s * 128)
    with pytest.raises(InputError, match="--time-zero"):
        eeg.place(raw.copy().crop(0.5), events)


def test_events_are_matched_to_triggers_or_annotations(raw, events):
    marked, untimed = with_triggers(raw, events), events[["x"]]
    noted = raw.copy().set_annotations(mne.Annotations(events.time_s, 0, "tone"))
    for own, triggers in [(marked, "all"), (marked, [1, "2"]), (noted, ["tone"]), (noted, "tone")]:
        assert_array_equal(
            eeg.place(own, untimed, triggers=triggers).mne_sample, events.time_s * 128
        )
    with pytest.raises(InputError, match="400 events, but 200 triggers"):
        eeg.place(marked, untimed, triggers=[2])


def test_regressors_match_the_recording_sample_for_sample():
    raw = mne.io.RawArray(np.zeros((1, 8)), mne.create_info(1, 10, "eeg"), first_samp=10)
    events = pd.DataFrame({"time_s": [0.9, 1.2, 1.5], "x": [5, 2, np.nan]})
    events = eeg.place(raw, events, time_zero="acquisition")
    impulses, steps = (eeg.regressors(raw, events, ["x"], shape=s) for s in ("impulse", "step"))
    assert (impulses.ch_names, impulses.first_samp) == (["onset", "x"], 10)
    assert_array_equal(impulses.get_data(), [[0, 0, 1, 0, 0, 1, 0, 0], [0, 0, 2, 0, 0, 0, 0, 0]])
    assert_array_equal(steps.get_data(), [[1] * 8, [5, 5, 2, 2, 2, 0, 0, 0]])


def test_no_step_is_lost_for_being_brief_or_in_a_chord():
    raw = mne.io.RawArray(np.zeros((1, 6)), mne.create_info(1, 10, "eeg"))
    events = pd.DataFrame(
        {"time_s": [0.1, 0.1, 0.4], "size": [1, 2, 5], "duration_s": [np.nan, np.nan, 0.01]}
    )
    steps = eeg.regressors(raw, events, "size", shape="step")
    assert_array_equal(steps.get_data("size"), [[0, 3, 3, 3, 5, 0]])


def test_two_predictors_make_bins_of_equal_counts():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(900, 2)), columns=["a", "b"]).eval(
        "amplitude = a - 2 * b"
    )
    bins = eeg.binned(table, ["a", "b"], bins=3)
    assert list(bins.events) == [100] * 9
    assert_allclose(bins.amplitude, bins.a - 2 * bins.b)
    assert (np.diff(bins.b.to_numpy().reshape(3, 3)) > 0.5).all()


def test_balanced_mixed_effects_equal_a_test_of_the_listeners_slopes():
    rng, x = np.random.default_rng(0), np.linspace(0, 10, 50)
    y = rng.normal(size=(9, 1)) + rng.normal(1, 1, (9, 1)) * x + rng.normal(size=(9, 50))
    table = pd.DataFrame(
        {"listener": np.arange(450) // 50, "x": np.tile(x, 9), "amplitude": y.ravel()}
    )
    found, slopes = eeg.mixed_effects(table, "x").loc["x"], np.polyfit(x, y.T, 1)[0]
    assert_allclose(found.iloc[:2], [slopes.mean(), slopes.std(ddof=1) / 3], rtol=0.02)


def test_unbalanced_mixed_effects_agree_with_statsmodels():
    rng = np.random.default_rng(0)
    who, x = rng.integers(12, size=600), rng.exponential(size=600)
    y = rng.normal(size=12)[who] + rng.normal(1, 1, 12)[who] * x + rng.normal(size=600)
    table = pd.DataFrame({"listener": who, "x": x, "amplitude": y})
    peer = mixedlm("amplitude ~ x", table, groups=who, re_formula="~x").fit()
    found = eeg.mixed_effects(table, "x").loc["x"]
    assert_allclose(found.iloc[:2], [peer.fe_params["x"], peer.bse_fe["x"]], rtol=0.005)


def test_mixed_effects_have_an_error_when_listeners_do_not_differ():
    x, y = np.tile(np.random.default_rng(0).normal(size=(2, 50)), 6)
    found = eeg.mixed_effects(
        pd.DataFrame({"listener": np.arange(300) // 50, "x": x, "amplitude": y}), "x"
    )
    assert found.standard_error.item() == pytest.approx(stats.linregress(x, y).stderr, rel=0.02)


def test_phase_locking_is_lost_where_phases_scatter():
    rng, time_s = np.random.default_rng(0), np.arange(700) / 100
    changes_s, shifts = rng.uniform(2, 5, 40), np.arange(40) / 40
    waves = np.cos(2 * np.pi * (5 * time_s + shifts[:, None] * (time_s >= changes_s[:, None])))
    trials = mne.EpochsArray(waves[:, None], mne.create_info(1, 100, "eeg"))
    found = eeg.phase_locking_change(trials, changes_s, 5)
    assert_allclose([found.before, found.after, found.p], [1, 0, 0], atol=0.02)


@pytest.mark.parametrize(("chapter", "low_hz", "orders"), [(3, 1, (3, 6)), (4, 0.3, (4, 6))])
def test_each_chapter_has_its_own_filters_reference_and_rate(chapter, low_hz, orders):
    noise = np.random.default_rng(0).laplace(0, 1e-5, (5, 512 * 40))
    raw = mne.io.RawArray(noise, mne.create_info(["M1", "Fz", "Cz", "Pz", "Oz"], 512, "eeg"))
    cleaned = eeg.clean(raw, chapter=chapter, eyes=())
    expected = noise[1:] - noise[0] if chapter == 3 else noise - noise.mean(axis=0)
    for order, hz, kind in zip(orders, (low_hz, 100), ("high", "low"), strict=True):
        expected = signal.sosfiltfilt(
            signal.butter(order, hz, kind, fs=512, output="sos"), expected
        )
    error = (cleaned.get_data() - expected[:, ::2])[:, 2560:-2560]
    assert cleaned.info["sfreq"] == 256
    assert error.std() < (0.01 if chapter == 3 else 0.5) * expected.std()  # STAR alters outliers


@pytest.mark.parametrize("chapter", [3, 4])
def test_cleaning_keeps_only_the_trials_and_chapter_4_rejects_by_power(chapter):
    trials = pd.DataFrame({"time_s": 2 + 3 * np.arange(20), "one": 1})
    raw = eeg.simulate(trials, {"one": (0.2, 20)}, rng=0).pick(range(0, 64, 8))
    raw[:, 5 * 128 : 6 * 128] = 4 * raw.get_data(start=5 * 128, stop=6 * 128)
    cleaned = eeg.clean(
        raw, chapter=chapter, trials=trials, trial_s=(-0.5, 1), mastoid="P2", eyes=()
    )
    between = trials.assign(time_s=trials.time_s + 1.5)
    kept = eeg.epochs(cleaned, pd.concat([trials, between]), span_s=(-0.4, 0.4), reject=False)
    assert list(kept.metadata.time_s) == [s for s in trials.time_s if chapter == 3 or s != 5]


def test_cleaning_removes_blinks_and_mends_a_bad_channel(events):
    true = eeg.simulate(events[:200], {}, rng=0).pick(range(0, 64, 3))
    blinks = sum(np.exp(-(((true.times - at) / 0.06) ** 2)) for at in np.arange(1, 27, 2.3))
    front = np.exp([(channel["loc"][1] - 0.12) / 0.03 for channel in true.info["chs"]])
    dirty = true.copy().apply_function(
        lambda x: x + 3e-4 * np.outer(front, blinks), channel_wise=False
    )
    dirty[10, :], dirty.info["bads"] = 0, [dirty.ch_names[10]]
    cleaned = eeg.clean(dirty, eyes=["Fp1"]).get_data()
    assert np.corrcoef(dirty.get_data()[0], blinks)[0, 1] > 0.9
    assert abs(np.corrcoef(cleaned[0], blinks)[0, 1]) < 0.2
    assert np.corrcoef(cleaned[10], true.set_eeg_reference().get_data()[10])[0, 1] > 0.5


def test_what_repeats_is_kept_and_the_rest_is_not():
    rng = np.random.default_rng(0)
    true = np.outer(rng.normal(size=12), np.sin(np.arange(200) / 5))
    noisy = true + rng.normal(size=(12, 8)) @ rng.normal(size=(60, 8, 200))
    noisy += 0.05 * rng.normal(size=noisy.shape)
    trials = mne.EpochsArray(1e-6 * noisy, mne.create_info(12, 100, "eeg"))
    kept = 1e6 * eeg.most_repeatable(trials, components=1).get_data()
    assert (kept - true).std() < 0.05 * (noisy - true).std()


@pytest.mark.parametrize(
    ("change", "predictors", "message"),
    [
        (lambda t: t.assign(x=1.0), "x", "x does not vary"),
        (lambda t: t.assign(y=2 * t.x), ["x", "y"], "follows from the others"),
        (lambda t: t.assign(time_s=1000 * t.time_s), "x", "no event lies in the recording"),
        (lambda t: t.assign(time_s=t.time_s // 1), "x", "share a sample"),
        (lambda t: t[:20], "x", "only 20 events"),
        (lambda t: t, "y", "no column y; the columns are time_s, x"),
        (lambda t: t.assign(mne_sample=10**7), "x", "no event lies in the recording"),
        (
            lambda t: t.assign(time_s=1 + t.index / 8, x=t.index % 2),
            "x",
            "cannot be told apart",
        ),
    ],
)
def test_refusals(raw, events, change, predictors, message):
    with pytest.raises(InputError, match=message):
        eeg.rerp(raw, change(events), predictors)


def marked_bad(raw, names):
    marked = raw.copy()
    marked.info["bads"] = names
    return marked


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r, e: eeg.epochs(marked_bad(r, r.ch_names), e), "every eeg channel is marked"),
        (lambda r, e: eeg.epochs(r, e, span_s=(-100, 800)), "give it in seconds"),
        (lambda r, e: eeg.epochs(r, e, baseline_s=(-1, 0)), "baseline must lie within"),
        (lambda r, e: eeg.epochs(r.apply_function(lambda x: x * np.nan), e), "are not numbers"),
        (lambda r, e: eeg.regressors(r, e.assign(onset=1), "onset"), "none of them named onset"),
        (lambda r, e: eeg.clean(r, eyes=(), band_hz=(30, 1)), "the band's high edge"),
        (lambda r, e: eeg.clean(r.pick([0]), eyes=()), "three or more good channels"),
        (lambda r, e: eeg.simulate(e.assign(time_s=1000 * e.time_s), {}), "from 0 to 15,625"),
        (
            lambda r, e: eeg.phase_locking_change(
                eeg.epochs(r.set_eeg_reference(), e), np.full(len(e), 0.3), 8, tones=2
            ),
            "flat, as it is under an average reference",
        ),
    ],
)
def test_refusals_of_the_other_analyses(raw, events, call, message):
    with pytest.raises(InputError, match=message):
        call(raw.copy(), events)
