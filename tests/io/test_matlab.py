from itertools import count
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

import forehear
from forehear import InputError
from forehear.io.tables import read_table

CASES = Path(__file__).parent / "cases"
NOTHING = np.empty((0, 0))


def cells(*values):
    return np.fromiter(values, object)


def structs(**fields):
    return np.array(list(zip(*fields.values(), strict=True)), [(name, object) for name in fields])


def save_hdf5(path, variables):
    """Version 7.3: arrays are transposed, text is UTF-16, and cells refer to the group #refs#."""
    names = map(str, count())

    def references(array):
        stored = [put(file.require_group("#refs#"), next(names), cell).ref for cell in array.flat]
        return np.atleast_2d(np.array(stored, h5py.ref_dtype).reshape(array.shape)).T

    def put(group, name, value):
        array = np.asarray(value)
        if isinstance(value, dict) or array.dtype.names:
            item, kind = group.create_group(name), "struct"
            for field in array.dtype.names or ():
                item[field] = references(array[field])
            for field in value if isinstance(value, dict) else ():
                put(item, field, value[field])
        elif array.size == 0:
            item, kind = group.create_dataset(name, data=np.zeros(2, "u8")), "double"
            item.attrs["MATLAB_empty"] = 1
        elif array.dtype.kind == "U":
            rows = [[*map(ord, row.ljust(array.itemsize // 4))] for row in array.flat]
            item, kind = group.create_dataset(name, data=np.array(rows, "u2").T), "char"
        elif array.dtype == object:
            item, kind = group.create_dataset(name, data=references(array)), "cell"
        else:
            item, kind = group.create_dataset(name, data=np.atleast_2d(array).T * 1.0), "double"
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)


@pytest.fixture(params=[savemat, save_hdf5], ids=["version 5", "version 7.3"])
def read(request, tmp_path):
    def read(wanted=(), **variables):
        request.param(tmp_path / "a.mat", variables)
        return read_table(tmp_path / "a.mat", wanted=wanted)

    return read


def test_text_in_version_7_3_makes_groups():
    heard = forehear.expect(CASES / "cells_v73.mat", features="pitch", by="cond")
    assert forehear.to_frame(heard).cond.tolist() == ["a"] * 20 + ["b"] * 20


def test_an_array_of_structs_has_a_step_for_each():
    assert forehear.expect(CASES / "struct_array.mat", features="pitch").sizes["time"] == 40


@pytest.mark.parametrize("text", [cells("a", "fermé", "b"), np.array(["a", "fermé", "b"])])
def test_cells_of_text_and_padded_rows_of_characters(read, text):
    table = read(tone=text, title="a single piece of text", rate=44_100.0)
    assert (table.names, list(table.values(0))) == (["tone"], ["a", "fermé", "b"])
    assert table.notices == ()


@pytest.mark.parametrize("as_cells", [False, True])
def test_an_empty_field_is_missing(read, as_cells):
    fields = {"rt": [0.5, NOTHING, 2], "key": ["left", NOTHING, 3]}
    trials = structs(**fields)
    if as_cells:
        trials = cells(*({name: trial[name] for name in fields} for trial in trials))
    table = read(data={"trials": trials})
    assert_array_equal(table.numbers(table.require("rt")), [0.5, np.nan, 2])
    assert list(table.values(table.require("key"))) == ["left", "", "3"]


def test_a_field_has_its_structs_name_only_where_that_is_needed(read):
    variables = {"a": {"x": [1.0, 2], "y": [3.0, 4], "z": [5.0, 6]}, "b": {"x": [7.0, 8]}}
    assert read(wanted=["a.z"], **variables).names == ["a.x", "y", "a.z", "b.x"]


def test_what_has_no_single_value_for_each_row_is_named_and_never_flattened(read):
    trials = structs(level=[1.0, 2, 3], tones=[np.ones(2), np.ones(4), np.ones(2)])
    grid = structs(hz=np.arange(8.0)).reshape(4, 2)
    table = read(trials=trials, grid=grid, pairs=cells(*"abcdefgh").reshape(4, 2))
    assert table.names == ["level"]
    assert "tones (object, 3)" in table.notices[0]
    assert "pairs (object, 4x2)" in table.notices[0]
    assert table.notices[0].count("4x2") == 2


def test_an_object_is_not_read_as_the_numbers_that_refer_to_it(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["results"] = np.array([[0xDD000000, 2, 1, 1, 1, 1]], "u4")
        file["results"].attrs["MATLAB_class"] = np.bytes_("table")
    with pytest.raises(InputError, match=r"results \(an object; .* writetable"):
        read_table(tmp_path / "a.mat")
