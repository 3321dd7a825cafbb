"""The kinds of file that 0.2 added to format 1. Like the first ones, they are never made again."""

import json
import shutil
from pathlib import Path

import h5py
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import forehear

STORED = Path(__file__).parent / "format-1-since-0.2"
LISTENERS = ["memory", "ppm", "layered", "melody", "adapted", "learned"]
FITTED = {
    "change": "speeded/listeners/simulated.json",
    "precision": "precision.json",
    "psychometric": "group/listeners/simulated a0.json",
    "ratings": "ratings.json",
    "shepard": "network.json",
}


def record(path):
    return json.loads(path.read_text("utf-8"))


def heard(model):
    return forehear.expect(STORED / "notes.csv", model=model)


def simulated(task, model, **options):
    return forehear.simulate(task, STORED / f"trials/{task}.csv", model=model, seed=0, **options)


@pytest.mark.parametrize("name", LISTENERS)
def test_a_listener_is_as_surprised_as_it_was_and_keeps_every_setting(name):
    result = heard(STORED / f"{name}.json")
    assert_allclose(result.joint_surprisal, pd.read_csv(STORED / "surprisal.csv")[name], atol=1e-3)
    settings = json.loads(result.attrs["settings"])["model"]
    assert record(STORED / f"{name}.json")["model"].items() <= settings.items()


@pytest.mark.parametrize("task", FITTED)
def test_a_fitted_listener_responds_as_it_did(task):
    trials = simulated(task, STORED / FITTED[task])
    name = "p" if "p" in trials else "mean_response"
    assert_allclose(trials[name], trials[f"expected_{name}"], atol=1e-3)


@pytest.mark.parametrize("name", ["group", "speeded"])
def test_a_fits_folder_opens_whole(name):
    fits, folder = forehear.load(STORED / name), STORED / name
    assert forehear.summary(fits)
    for file in folder.glob("*.csv"):
        stored, loaded = pd.read_csv(file), getattr(fits, file.stem)
        numbers = stored.select_dtypes("number").dropna(axis=1, how="all")
        assert list(loaded) == list(stored)
        assert_allclose(loaded[[*numbers]].astype(float), numbers)
    for file in folder.glob("listeners/*.json"):
        assert fits.saved[file.stem]["model"] == record(file)["model"]


def test_a_group_keeps_its_draws_and_its_people():
    fits, file = forehear.load(STORED / "group"), STORED / "group/posterior.nc"
    stored = xr.load_datatree(file, engine="h5netcdf")
    assert set(stored.children) == {"posterior", "log_likelihood", "observed_data"}
    assert fits.posterior.identical(stored)
    assert forehear.load(file).identical(stored)
    assert fits.people == record(STORED / "group/population.json")["people"]
    trials = simulated("psychometric", STORED / "group", listeners=3)
    assert set(trials.listener) == {person["listener"] for person in fits.people}


def test_effects_open():
    table = forehear.to_frame(forehear.load(STORED / "effects.nc"))
    pd.testing.assert_frame_equal(table, pd.read_csv(STORED / "effects.csv"), check_dtype=False)


@pytest.mark.parametrize(
    ("name", "use"),
    [
        *((f"{name}.json", heard) for name in LISTENERS),
        *((name, lambda file, task=task: simulated(task, file)) for task, name in FITTED.items()),
        ("group/population.json", lambda file: simulated("psychometric", file.parent)),
        ("group/population.json", lambda file: forehear.load(file.parent)),
        ("group/posterior.nc", lambda file: forehear.load(file.parent)),
        ("speeded/listeners/simulated.json", lambda file: forehear.load(file.parents[1])),
        ("effects.nc", forehear.load),
    ],
)
def test_a_later_format_is_refused(name, use, tmp_path):
    file = shutil.copytree(STORED, tmp_path / "copy") / name
    if file.suffix == ".json":
        assert record(file)["format_version"] == 1
        file.write_text(json.dumps(record(file) | {"format_version": 9}))
    else:
        with h5py.File(file, "r+") as stored:
            assert stored.attrs["format_version"] == 1
            stored.attrs["format_version"] = 9
    with pytest.raises(forehear.InputError, match=f"{file.name}: .* version 9.*upgrade forehear"):
        use(file)
