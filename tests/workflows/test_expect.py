import json
import logging

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import forehear
from forehear import DREX, InputError

PITCH = np.random.default_rng(0).normal(69, 4, 40)
HEARS_PITCH = DREX(noise=0.05)  # the resolution of a frequency
TONES = pd.DataFrame(
    {
        "run": np.repeat([2, 1], 20),
        "onset_s": np.tile(np.arange(20) / 4, 2),
        "frequency_hz": 440 * 2 ** ((PITCH - 69) / 12),
        "chance": np.linspace(0, 0.3, 40),
        "label": "a",
    }
)


@pytest.fixture
def tones(tmp_path):
    TONES.to_csv(tmp_path / "tones.csv", index=False)
    return tmp_path / "tones.csv"


def settings(result):
    return json.loads(result.attrs["settings"])


def test_hertz_are_heard_in_semitones_and_predicted_in_hertz(tones):
    result, heard = forehear.expect(tones, features="frequency_hz"), HEARS_PITCH.listen(PITCH)
    assert_allclose(result.surprisal, heard.surprisal)
    assert_allclose(result.predicted, 440 * 2 ** ((heard.predicted - 69) / 12))
    assert_array_equal(result.input[:, 0], TONES.frequency_hz)
    linear = forehear.expect(tones, features="frequency_hz", scale="linear")
    noise_hz = TONES.frequency_hz.median() * (2 ** (0.05 / 12) - 1)
    assert_allclose(linear.surprisal, DREX(noise=noise_hz).listen(TONES.frequency_hz).surprisal)


def test_groups_restart_the_listener_and_share_a_prior(tones):
    result = forehear.expect(tones, features="frequency_hz", by="run")
    apart = HEARS_PITCH.listen_all([PITCH[:20], PITCH[20:]])
    assert_allclose(result.surprisal, np.concatenate([run.surprisal for run in apart]))
    assert_array_equal(result.time_s, TONES.onset_s)
    assert_array_equal(result.run, TONES.run)
    assert settings(result)["notices"] == []


def test_runs_heard_as_one_get_a_notice(tones, caplog):
    with caplog.at_level(logging.WARNING, "forehear"):
        forehear.expect(tones, features="frequency_hz")
    assert "time runs backwards at row 22" in caplog.text


@pytest.mark.parametrize("prior_kind", ["lagged", "plain"])
def test_a_prior_from_runs_gets_no_notice_about_their_times(tones, prior_kind):
    options = {"features": "frequency_hz", "by": "run", "prior_kind": prior_kind}
    assert settings(forehear.expect(tones, prior_from=tones, **options))["notices"] == []


def test_the_hazard_may_be_a_column(tones):
    result = forehear.expect(tones, features="frequency_hz", hazard="chance")
    assert_allclose(
        result.surprisal, DREX(hazard=TONES.chance.values, noise=0.05).listen(PITCH).surprisal
    )


def test_a_prior_from_other_material_makes_the_run_causal(tones, tmp_path):
    np.savetxt(tmp_path / "exposure.txt", [300, 500, 420, 350])
    TONES[:25].to_csv(tmp_path / "opening.csv", index=False)
    options = {"features": "frequency_hz", "prior_from": tmp_path / "exposure.txt"}
    whole, opening = (forehear.expect(p, **options) for p in (tones, tmp_path / "opening.csv"))
    assert_allclose(whole.surprisal[:25], opening.surprisal)
    mean = np.mean(69 + 12 * np.log2(np.array([300, 500, 420, 350]) / 440))
    assert_allclose(settings(whole)["model"]["prior"][0]["mean"], mean)


def test_a_saved_listener_hears_the_same_again(tones, tmp_path):
    saved = tmp_path / "listener.json"
    first = forehear.expect(tones, saved, features="frequency_hz", scale="linear", order=3)
    assert_array_equal(forehear.expect(tones, model=saved).surprisal, first.surprisal)
    assert settings(forehear.expect(tones, model=saved, memory=9))["model"]["memory"] == 9
    with pytest.raises(InputError, match="prior is for frequency_hz, not chance"):
        forehear.expect(tones, model=saved, features="chance")
    with pytest.raises(InputError, match="prior is on the scale linear"):
        forehear.expect(tones, model=saved, scale="semitones")


def test_onsets_are_poisson_unless_told():
    sound = forehear.stimuli.melody([300, 400, 300, 500, 350])
    model = settings(forehear.expect(sound, features=["level_db", "onsets"]))["model"]
    assert (model["family"], model["order"]) == (["gaussian", "poisson"], [2, 1])


def test_a_matrix_has_a_feature_in_each_column(tmp_path):
    x = np.c_[PITCH, PITCH[::-1]]
    np.save(tmp_path / "x.npy", x)
    result = forehear.expect(tmp_path / "x.npy", frame_s=0.1)
    assert_allclose(result.joint_surprisal, DREX().listen(x).joint_surprisal)
    assert_allclose(result.time_s, np.arange(40) / 10)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,2\n2,3\n", {}, "choose what to hear with --feature; the columns are a, b"),
        ("1,5\n2,25\n", {}, "if its commas are decimal marks, give --decimal ,"),
        ("a\n3\n3\n", {}, "a: it is constant"),
        ("a\nNaN\nNaN\n", {}, "every value of a is missing"),
        ("a\n3\n-1\n", {"family": "lognormal"}, "a: the lognormal family needs values above 0"),
        ("f_hz\n440\n0\n", {}, "f_hz is heard in semitones, so it must be above 0"),
        ("onset,a\n0,1\n,2\n", {}, "row 3, column onset: the empty cell must be a number"),
        ("run,a\n1,1\n,2\n", {"by": "run"}, "row 3, column run: the empty cell puts its row in no"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, text, options, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=rf"a\.csv: .*{message}"):
        forehear.expect(tmp_path / "a.csv", **options)


def test_an_unknown_option_lists_the_known(tones):
    with pytest.raises(
        InputError, match=r"each option must be one of .* got 'feature'. Did you mean features"
    ):
        forehear.expect(tones, feature="frequency_hz")


def test_an_output_never_replaces_an_input(tones, tmp_path):
    (tmp_path / "link.csv").symlink_to(tones)
    np.savetxt(tmp_path / "exposure.csv", [300, 500])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for output in before:
        with pytest.raises(InputError, match="is an input"):
            forehear.expect(
                tones, output, features="frequency_hz", prior_from=tmp_path / "exposure.csv"
            )
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_inaudible_differences_in_level_do_not_drive_surprisal():
    tones = forehear.stimuli.melody(TONES.frequency_hz, tone_s=0.05).samples.reshape(40, -1)
    equal = (0.1 * tones / np.sqrt(np.mean(tones**2, axis=1, keepdims=True))).ravel()
    exact, rounded = (
        forehear.expect(forehear.Sound(samples, 44_100))
        for samples in (equal, np.round(equal * 2**15) / 2**15)
    )
    assert_allclose(exact.joint_surprisal, rounded.joint_surprisal, atol=0.01)


@pytest.mark.parametrize("by", [None, "run"])
def test_a_slice_of_a_result_keeps_its_changepoints(tones, by):
    TONES.assign(frequency_hz=TONES.frequency_hz * np.tile([1] * 12 + [30] * 8, 2)).to_csv(tones)
    result = forehear.expect(tones, features="frequency_hz", by=by, threshold=0.5, hazard=0.05)
    marks = forehear.to_frame(result).changepoint
    assert marks.any()
    for rows in np.s_[:5, 5:, 25:]:
        assert_array_equal(forehear.to_frame(result.isel(time=rows)).changepoint, marks[rows])


def test_an_array_is_sent_to_the_listener():
    with pytest.raises(InputError, match=r"DREX\(\).listen"):
        forehear.expect(PITCH)


def test_a_data_frame_is_heard_as_its_file_is(tones):
    options = {"features": "frequency_hz", "by": "run", "where": "label=A"}
    frames = [forehear.to_frame(forehear.expect(source, **options)) for source in (TONES, tones)]
    pd.testing.assert_frame_equal(*frames)
    exposed = forehear.expect(TONES[:9], features="frequency_hz", prior_from=TONES)
    assert_allclose(settings(exposed)["model"]["prior"][0]["mean"], PITCH.mean())


def test_columns_are_named_and_rows_chosen(run):
    TONES.rename(columns={"onset_s": "t", "frequency_hz": "f"}).to_csv("a.csv", index=False)
    status, *_ = run("expect a.csv --column time_s=t tone_hz=f --where run!=2 -o b.csv")
    written = pd.read_csv("b.csv")
    assert status == 0
    assert_array_equal(written.time_s, TONES.onset_s[20:])
    assert_allclose(written.joint_surprisal, HEARS_PITCH.listen(PITCH[20:]).joint_surprisal)
    assert (
        "no row is left after run=3; that column holds 2, 1" in run("expect a.csv --where run=3")[2]
    )
    assert "there is no column when" in run("expect a.csv --feature f --column time_s=when")[2]


@pytest.mark.parametrize("count", [50, 5000])
@pytest.mark.parametrize("family", ["gaussian", "lognormal"])
def test_a_note_that_is_a_millisecond_late_is_no_surprise(count, family):
    def rise(late_s):
        ioi_s = np.r_[np.full(count, 0.25), 0.25 + late_s]
        heard = forehear.expect(pd.DataFrame({"ioi_s": ioi_s}), family=family)
        return np.diff(heard.joint_surprisal)[-1]

    assert rise(0.001) < 0.1
    assert rise(0.05) > 10


def test_a_stated_noise_replaces_the_resolution():
    notes = pd.DataFrame({"midi_pitch": PITCH})
    assert_allclose(forehear.expect(notes, noise=0).surprisal, DREX().listen(PITCH).surprisal)
    assert "Prior: from the input itself" in forehear.summary(forehear.expect(notes))


@pytest.mark.parametrize(
    ("name", "known"),
    [("frequency_hz", "f0_hz"), ("pitch_st", "midi_pitch"), ("spl_db", "level_db")],
)
def test_a_column_has_the_resolution_of_its_unit_whatever_its_name(name, known):
    x = np.r_[np.full(500, 60), 60.02]
    ours, theirs = (forehear.expect(pd.DataFrame({n: x})).joint_surprisal for n in (name, known))
    assert_allclose(ours, theirs)
    assert np.diff(ours)[-1] < 0.2


def test_any_column_in_hertz_has_a_least_sd():
    heard = forehear.expect(pd.DataFrame({"frequency_hz": [440] * 29 + [440.01]}))
    assert np.diff(heard.joint_surprisal)[-1] < 0.1
