import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat

import forehear
from forehear import DREX, InputError

TABLE = """\
trial,onset,duration,pitch,level,id,note,joint_surprisal,a/b
é,0,0.1,60,1,007,=1+1,9,1
é,0.5,0.1,,2,008,,9,2
b,0,0.2,62,4,009,"one, two",9,3
b,0.5,0.2,90,90,010,NA,9,4
"""


@pytest.fixture
def result(tmp_path):
    (tmp_path / "in.csv").write_text(TABLE, encoding="utf-8")
    return forehear.expect(tmp_path / "in.csv", features=["pitch", "level"], by="trial")


def read(path, **options):
    return pd.read_csv(path, keep_default_na=False, dtype=str, **options)


def test_csv(result, tmp_path):
    forehear.save(result, tmp_path / "a.csv")
    table = read(tmp_path / "a.csv")
    assert list(table) == [
        *("time_s", "pitch", "pitch_surprisal", "pitch_predicted"),
        *("level", "level_surprisal", "level_predicted"),
        *("joint_surprisal", "change_probability", "belief_change"),
        *("trial", "duration", "id", "note", "input_joint_surprisal", "a_b"),
    ]
    assert_array_equal([*map(float, table.joint_surprisal)], result.joint_surprisal)
    assert list(table.id) == ["007", "008", "009", "010"]
    assert list(table.note) == ["'=1+1", "", "one, two", "NA"]
    assert table.pitch_surprisal[1] == ""


def test_a_long_table_is_written_whole(tmp_path):
    heard = DREX(memory=3).listen(np.random.default_rng(0).normal(size=45_000), threshold=0.5)
    forehear.save(heard, tmp_path / "a.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), forehear.to_frame(heard))


def test_bids_events(result, tmp_path):
    forehear.save(result, tmp_path / "a.tsv")
    table = read(tmp_path / "a.tsv", sep="\t")
    assert list(table)[:3] == ["onset", "duration", "pitch"]
    assert list(table.duration) == ["0.1", "0.1", "0.2", "0.2"]
    assert (table.pitch[1], table.note[1]) == ("n/a", "n/a")
    assert "input_duration" not in table


def test_netcdf_is_complete(result, tmp_path):
    options = {
        "features": "level",
        "by": "trial",
        "extras": forehear.DREX.extras,
        "threshold": 0.01,
    }
    for whole in (result, forehear.expect(tmp_path / "in.csv", **options), DREX().listen([1, 2])):
        forehear.save(whole, tmp_path / "a.nc")
        loaded = forehear.load(tmp_path / "a.nc")
        assert loaded.identical(whole)
        assert forehear.to_frame(loaded).equals(forehear.to_frame(whole))


def test_what_is_not_a_result_is_not_loaded(result, tmp_path):
    with pytest.raises(InputError, match="not a NetCDF file"):
        forehear.load((tmp_path / "in.csv").rename(tmp_path / "in.nc"))
    forehear.save(result.assign_attrs(format_version=99), tmp_path / "a.nc")
    with pytest.raises(InputError, match=r"version 99.*upgrade forehear"):
        forehear.load(tmp_path / "a.nc")


def test_matlab(result, tmp_path):
    forehear.save(result, tmp_path / "a.mat")
    saved = loadmat(tmp_path / "a.mat", simplify_cells=True)
    assert_array_equal(saved["surprisal"], result.surprisal)
    assert list(saved["feature"]) == ["pitch", "level"]
    assert list(saved["carried"]["trial"]) == ["é", "é", "b", "b"]
    assert json.loads(saved["settings"])["model"]["hazard"] == 0.01


def test_the_changepoint_is_marked_in_its_group():
    x = np.r_[np.tile([0, 1], 20), np.tile([0, 1], 10), np.tile([50, 51], 10)]
    heard = DREX(order=1).listen(x, groups=np.repeat(["same", "changes"], 40), threshold=0.9)
    (row,) = np.flatnonzero(forehear.to_frame(heard).changepoint)
    assert 60 <= row <= 62
    assert "Change heard in 1 of 2 groups" in forehear.summary(heard)


def test_the_summary_leads_with_the_most_surprising_moment():
    heard = DREX(order=1).listen([60, 62, np.nan, 60, 62, 60, 62, 75, 61])
    first = forehear.summary(heard).split("Most surprising moments:\n")[1].splitlines()[1].split()
    assert_allclose([*map(float, first[:3])], [7, heard.joint_surprisal[7], 75], atol=0.005)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(result, tmp_path, monkeypatch):
    def fill_the_disk(path, *_, **__):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "a.mat").write_text("old")
    monkeypatch.setattr("scipy.io.savemat", fill_the_disk)
    with pytest.raises(InputError, match=r"a\.mat: No space left on device"):
        forehear.save(result, tmp_path / "a.mat")
    assert (tmp_path / "a.mat").read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"a.mat", "in.csv"}
