"""`save`, `load`, `plot`, `summary` and `to_frame` on every kind of result."""

import dataclasses
import shutil
from contextlib import chdir
from functools import cache
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import forehear
from forehear import InputError, eeg, stimuli
from forehear.core.report import Report
from forehear.reports.kinds import _KINDS, kind_of
from forehear.shepard import Scene

TESTS = Path(__file__).parents[1]
OLD, STORED = TESTS / "reports/format-1", TESTS / "product/format-1"
QUICK = {"folds": 2, "jobs": 1}
SCENE = Scene([[200, 400], [230, 460], [210, 420]], [0, 0.25, 0.5], 0.125)


def tone():
    phase = 2 * np.pi * 200 * np.arange(4000) / 16_000
    return forehear.Sound(sum(0.1 * np.sin(n * phase) for n in (1, 2, 3)), 16_000)


def shepard_trials():
    """The listeners' names look like a number and a formula, or are not ASCII."""
    design = stimuli.Shepard(repeats=2).design(rng=0)
    return pd.concat(
        forehear.simulate("shepard", design, seed=seed).assign(listener=name)
        for seed, name in enumerate(["7", "=A", "Zoë"])
    )


def contraction(output):
    design = stimuli.Contraction(repeats=60).design(rng=0)[["f1_hz", "f2_hz"]]
    trials = forehear.simulate("contraction", design, seed=0)
    return forehear.fit("contraction", trials, output, models="linear", accuracy=(0, 101), **QUICK)


@cache
def recording():
    events = pd.DataFrame({"time_s": 1 + np.arange(3000) / 100, "x": np.sin(np.arange(3000) ** 2)})
    return eeg.simulate(events, {"x": (0.1, 3)}, rate_hz=256, rng=0).pick(["Cz", "Fz"]), events


def regression(output, every, **options):
    raw, events = recording()
    raw.save("a_raw.fif", overwrite=True, verbose=False)
    events[::every].to_csv("events.csv", index=False)
    return forehear.regress_eeg("a_raw.fif", "events.csv", "x", output, span_s=(0, 0.2), **options)


def phase_change(_):
    noise = np.random.default_rng(0).normal(size=(9, 1, 400))
    trials = mne.EpochsArray(noise, mne.create_info(1, 100, "eeg"), verbose=False)
    return eeg.phase_locking_change(trials, [2] * 9, 5)


def responses(_):
    return forehear.responses(shutil.copytree(TESTS / "experiments/format-1", "study"))


# Each makes a result, and writes the verb's folder at the path that it is given, if it has one.
MAKERS = {
    "expectations": lambda _: forehear.DREX().listen([60, 62, 75]),
    "listeners": lambda _: forehear.expect(STORED / "tones.csv", listener=["drex", "memory"]),
    "pitch-track": lambda _: forehear.track_pitch(tone().samples, 16_000),
    "pitch-evidence": lambda _: forehear.PitchListener().listen(tone(), at_s=0.1),
    "shepard": lambda _: forehear.ShepardListener().listen(SCENE),
    "gpfa": lambda _: forehear.load(STORED / "gpfa.nc"),
    "gpfa-fit": lambda out: forehear.fit_gpfa(
        STORED / "spikes.csv", out, model=STORED / "gpfa.json"
    ),
    "fit": lambda out: forehear.fit("shepard", shepard_trials(), out, **QUICK),
    "contraction": contraction,
    "recovery": lambda out: forehear.recover(
        "shepard", shepard_trials(), out, listeners=4, **QUICK
    ),
    "eeg": lambda out: regression(out, 40),
    "eeg by trf": lambda out: regression(out, 1, method="trf", band_hz=None),
    "effects": lambda _: eeg.rerp(recording()[0], recording()[1][::40], "x", span_s=(0, 0.2)),
    "trf": lambda _: eeg.trf(*recording(), "x", controls=(), span_s=(0, 0.2)),
    "gain": lambda _: eeg.Gain(np.zeros((3, 1)), np.array([[[0.1], [0.2], [0.3]]]), ["x"], ["Cz"]),
    "phase-change": phase_change,
    "responses": responses,
    "batch": lambda _: forehear.expect_all([STORED / "tones.csv", "absent.csv"], jobs=1),
    "table": lambda out: forehear.replicate("oddball", out),
}
UNDRAWN = {"phase-change", "responses", "batch", "table"}
FOLDERS = ["gpfa-fit", "fit", "contraction", "recovery", "eeg", "eeg by trf"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    @cache
    def made(name):
        with chdir(folder := tmp_path_factory.mktemp("made")):
            return MAKERS[name](folder / "out"), folder / "out"

    return made


def files_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and ".forehear" not in file.parts)
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def assert_same_table(one, other):
    tables = (
        table.reset_index(drop=True).fillna(np.nan).replace("", np.nan) for table in (one, other)
    )
    pd.testing.assert_frame_equal(*(table.infer_objects() for table in tables), check_dtype=False)


def test_every_kind_is_tried():
    assert set(_KINDS) <= set(MAKERS)


@pytest.mark.parametrize("name", MAKERS)
def test_a_result_is_tabulated_summarised_drawn_and_saved(made, name, tmp_path):
    result, _ = made(name)
    assert kind_of(result) == name.split()[0]
    assert 0 < len(forehear.summary(result).splitlines()) < 100
    forehear.save(result, tmp_path / "a.csv", *[tmp_path / "a.tsv"] * (name != "listeners"))
    table = forehear.to_frame(result.for_folder(tmp_path) if name == "responses" else result)
    assert len(table)
    assert_same_table(forehear.load(tmp_path / "a.csv"), table)
    assert "<table" in result._repr_html_() or isinstance(result, xr.Dataset)
    if isinstance(result, Report):
        assert len(repr(result)) < 200
    if isinstance(result, xr.Dataset):
        forehear.save(result, tmp_path / "a.nc", tmp_path / "a.mat")
        assert forehear.load(tmp_path / "a.nc").identical(result)
    if name in UNDRAWN:
        with pytest.raises(InputError, match=r"has no figure; draw its columns with pandas"):
            forehear.plot(result)
    else:
        forehear.save(result, tmp_path / "a.png")
        assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match=r"extension must be one of \.csv, \.(tsv|png)"):
        forehear.save(result, tmp_path / "a.doc")


@pytest.mark.parametrize("name", [*FOLDERS, "responses"])
def test_a_folder_is_the_verbs_and_gives_the_report_back(made, name, tmp_path):
    report, verbs = made(name)
    forehear.save(report, tmp_path / "saved")
    if name != "responses":
        saved, written = files_in(tmp_path / "saved"), files_in(verbs)
        assert saved.keys() == written.keys()
        for file in saved:
            if str(file).endswith(".nc"):  # some versions of HDF5 store the time of writing
                assert forehear.load(tmp_path / "saved" / file).identical(
                    forehear.load(verbs / file)
                )
            else:
                assert saved[file] == written[file], file
    loaded, report = forehear.load(tmp_path / "saved"), report.for_folder(tmp_path / "saved")
    assert type(loaded) is type(report)
    for field in dataclasses.fields(report):
        ours, theirs = getattr(loaded, field.name), getattr(report, field.name)
        if isinstance(theirs, pd.DataFrame):
            assert_same_table(ours, theirs) if len(theirs) else np.testing.assert_equal(
                len(ours), 0
            )
        elif isinstance(theirs, xr.Dataset):
            assert ours.identical(theirs)
        elif isinstance(theirs, eeg.Effects):
            assert_same_table(ours.to_frame(), theirs.to_frame())
            assert (ours.events, ours.per) == (theirs.events, theirs.per)
        elif isinstance(theirs, forehear.GPFA):
            assert ours.to_dict() == theirs.to_dict()
        elif field.name == "gain_by":
            for by in theirs:
                assert_same_table(ours[by], theirs[by])
        elif field.name != "spikes":
            assert ours == theirs
    if name != "gpfa-fit":  # which counts the spikes
        assert forehear.summary(loaded).split() == forehear.summary(report).split()


@pytest.mark.parametrize("kind", ["fit", "contraction", "recovery", "eeg"])
def test_a_folder_of_format_1_opens(kind, tmp_path):
    report, before = forehear.load(OLD / kind), files_in(OLD / kind)
    assert (report.kind, bool(forehear.summary(report))) == (kind, True)
    forehear.save(report, tmp_path)
    for name in (name for name in before if name.endswith(".csv")):
        assert_same_table(pd.read_csv(tmp_path / name), pd.read_csv(OLD / kind / name))
    assert {name for name in before if name.endswith(".json")} <= set(files_in(tmp_path))
    assert kind != "fit" or list(report.saved) == ["007", "=A"] == list(report.fits.listener)


def test_saving_a_folder_destroys_no_other_file(made, tmp_path):
    (fits, verbs), other = made("fit"), forehear.load(OLD / "fit")
    shutil.copytree(verbs, folder := tmp_path / "out")
    (folder / "notes.txt").write_text("mine")
    before = files_in(folder)
    forehear.save(fits, folder)
    with pytest.raises(InputError, match="holds the results of other data"):
        forehear.save(other, folder)
    assert files_in(folder) == before
    forehear.save(other, folder, force=True)
    assert {file.stem for file in folder.glob("listeners/*")} == {"007", "%3DA"}
    (folder / "scores.csv").write_text("mine")
    with pytest.raises(InputError, match=r"scores\.csv was edited"):
        forehear.save(other, folder)
    assert (folder / "scores.csv").read_text() == (folder / "notes.txt").read_text() == "mine"


def test_a_folder_with_several_results_asks_which(made, tmp_path):
    forehear.save(made("fit")[0], tmp_path)
    forehear.save(made("recovery")[0], tmp_path)
    with pytest.raises(InputError, match="choose a kind= among fit, recovery"):
        forehear.load(tmp_path)
    assert forehear.load(tmp_path, kind="recovery").kind == "recovery"
    with pytest.raises(InputError, match="is not a folder of fit, recover"):
        forehear.load(tmp_path / "listeners")


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_table_that_a_spreadsheet_saved_again_is_read_the_same(tmp_path, newline):
    shutil.copytree(OLD / "recovery", folder := tmp_path / "out")
    table = pd.read_csv(folder / "parameters.csv")
    text = table.to_csv(index=False, sep=";", decimal=",").replace("True", "TRUE")
    (folder / "parameters.csv").write_text(text, "utf-8-sig", newline=newline)
    assert_same_table(forehear.load(folder).parameters, forehear.load(OLD / "recovery").parameters)


def test_replications_are_read_back(made):
    table, folder = made("table")
    assert_same_table(forehear.load(folder), table)


def test_effects_keep_every_unit_in_netcdf_but_not_in_a_folder(made, tmp_path):
    report, folder = made("eeg")
    forehear.save(report.effects, tmp_path / "a.nc", tmp_path / "a.mat")
    assert_same_table(forehear.load(tmp_path / "a.nc").clusters("x"), report.clusters)
    with pytest.raises(InputError, match="only the mean is kept"):
        forehear.load(folder).effects.clusters("x")


def test_the_report_names_the_low_pass_that_response_functions_need(made):
    assert "a low-pass at 40 Hz" in (made("eeg by trf")[1] / "report.html").read_text("utf-8")


def test_saved_responses_still_lead_to_their_stimuli(made, tmp_path):
    report, out = made("responses")
    forehear.save(report, tmp_path / "deep/trials.csv")
    path = tmp_path / "deep" / pd.read_csv(tmp_path / "deep/trials.csv").stimulus[0]
    assert path.resolve() == (out.parent / report.trials.stimulus[0]).resolve()


def test_a_shepard_listener_is_saved_from_its_result_or_by_itself(run):
    listener = forehear.ShepardListener(sigma_sens=0.4, lapse=0.2)
    design = stimuli.Shepard(repeats=1).design(rng=0)[:6]
    forehear.save(listener.listen(SCENE), "heard.json")
    forehear.save(listener, "itself.json")
    expected = forehear.simulate("shepard", design, model=listener).p
    assert not np.allclose(expected, forehear.simulate("shepard", design).p)
    for model in ("heard.json", "itself.json", forehear.load("heard.json")):
        assert_allclose(forehear.simulate("shepard", design, model=model).p, expected)
    design.to_csv("trials.csv", index=False)
    assert run("simulate shepard trials.csv --model itself.json")[0] == 0


def test_other_models_are_saved_for_their_verbs(made, tmp_path):
    forehear.save(forehear.DREX(memory=7), tmp_path / "drex.json")
    heard = forehear.expect(STORED / "tones.csv", model=tmp_path / "drex.json")
    assert '"memory": 7' in heard.attrs["settings"]
    analysis, _ = made("gpfa-fit")
    for thing in (analysis, analysis.model, analysis.result):
        forehear.save(thing, tmp_path / "gpfa.json")
        model = forehear.GPFA.from_dict(forehear.load(tmp_path / "gpfa.json"))
        assert_allclose(model.loadings, analysis.model.loadings)


@pytest.mark.parametrize("function", [forehear.plot, forehear.summary, forehear.to_frame])
@pytest.mark.parametrize(
    ("thing", "remedy"),
    [
        (forehear.DREX(), "its method listen gives one"),
        (tone(), "write it with write_sound"),
        (xr.Dataset({"x": 1}), "use xarray's to_dataframe"),
        ("fit/", "open a saved one with load"),
        ({"a": pd.DataFrame()}, "its items one at a time"),
        (np.zeros(3), "give a DataFrame, or what a function"),
    ],
)
def test_anything_else_is_told_what_would_work(function, thing, remedy):
    with pytest.raises(InputError, match=f"is not a result of forehear; .*{remedy}"):
        function(thing)


def test_a_tables_named_index_is_kept_and_an_array_is_no_model(tmp_path):
    forehear.save(pd.DataFrame({0: [2.5]}, pd.Index(["x"], name="predictor")), tmp_path / "a.csv")
    assert forehear.load(tmp_path / "a.csv").to_dict("list") == {"predictor": ["x"], "0": [2.5]}
    with pytest.raises(InputError, match="give the whole result"):
        forehear.save(xr.DataArray([1]), tmp_path / "a.json")
