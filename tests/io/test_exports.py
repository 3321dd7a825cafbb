"""Tables as particular programs write them."""

import re
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

import forehear
from forehear import InputError
from forehear.io.tables import read_table

CASES = Path(__file__).parent / "cases"


def column(table, name):
    return list(table.values(table.require(name)))


def workbook(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("title", ["", "C:\\My Experiments\\Tones.emrg2\r\n"])
def test_the_header_of_an_eprime_export_is_below_its_preamble(tmp_path, title, encoding):
    text = title + (CASES / "eprime_export.txt").read_text()
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    table = read_table(tmp_path / "a.txt", wanted=["subject", "F1", "F2", "Answer.RESP"])
    f1, f2, answer = (np.array(column(table, name)) for name in ("F1", "F2", "Answer.RESP"))
    assert column(table, "subject") == [7] * 200
    assert np.mean((f1 > f2) == (answer == 1)) == 0.735


def test_a_repeated_header_does_not_drop_the_rows_above_it(tmp_path):
    (tmp_path / "a.csv").write_text("pitch,level\n1,2\npitch,level\n3,4\n")
    with pytest.raises(InputError, match="row 3, column pitch: 'pitch' is not a number"):
        read_table(tmp_path / "a.csv", wanted=["pitch"]).numbers(0)


def test_praats_undefined_is_missing():
    heard = forehear.expect(CASES / "praat_listing.txt", features="F0_Hz")
    assert (heard.sizes["time"], heard.input.isnull().sum()) == (30, 3)
    assert heard.time_s[0] == 0.02


def test_an_encoding_can_be_stated():
    table = read_table(CASES / "mac.csv", encoding="mac-roman")
    assert set(column(table, "label")) == {"Müller", "Smith"}


def test_a_stated_encoding_drops_the_byte_order_mark(tmp_path):
    (tmp_path / "a.csv").write_text('"a,b",c\n1,2\n', encoding="utf-8-sig")
    assert read_table(tmp_path / "a.csv", encoding="utf-8").names == ["a,b", "c"]


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("utf-8", "not a text file in utf-8"), ("apple", "there is no encoding apple; usual ones")],
)
def test_a_wrong_encoding_is_refused(encoding, message):
    with pytest.raises(InputError, match=message):
        read_table(CASES / "mac.csv", encoding=encoding)


def test_padding_with_nul_is_dropped(tmp_path):
    (tmp_path / "a.csv").write_text("x,listener\n1,Ann\0\n" + "2,Ann\n" * 30)
    assert set(column(read_table(tmp_path / "a.csv"), "listener")) == {"Ann"}


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "mat"])
def test_differences_that_cannot_be_seen_make_no_second_listener(tmp_path, suffix):
    names = ["Zoé Li", "Zoé\xa0Li", "Zoé\u202fLi\xa0", "\u200bZoé Li", "Zoe\u0301 Li\u200e"]
    frame, path = pd.DataFrame({"listener": names, "x": range(5)}), tmp_path / f"a.{suffix}"
    if suffix == "mat":
        savemat(path, {"listener": np.array(names, object), "x": frame.x})
    else:
        (frame.to_csv if suffix == "csv" else frame.to_excel)(path, index=False)
    assert column(read_table(path), "listener") == ["Zoé Li"] * 5


def test_a_files_name_keeps_its_spelling(tmp_path):
    name = "take 9.41\u202fAM e\u0301.wav"
    (tmp_path / "a.csv").write_text(f"file,x\n{name},1\n", encoding="utf-8")
    assert column(read_table(tmp_path / "a.csv"), "file") == [name]


def test_an_error_in_a_spreadsheet_is_no_missed_response(run):
    status, _, message = run("fit contraction", CASES / "ref_errors.xlsx")
    assert status == 1
    assert "row 12, column response: '#REF!' is not a known response" in message


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", "#NAME?"])
def test_every_error_but_not_available_is_refused(tmp_path, error):
    table = read_table(workbook(tmp_path / "a.xlsx", ["a", "b"], [1, 2], ["#N/A", error]))
    assert_array_equal(table.numbers(0), [1, np.nan])
    with pytest.raises(InputError, match=re.escape(f"row 3, column b: '{error}' is not a number")):
        table.numbers(1)


def test_a_formula_with_no_saved_value_is_refused(tmp_path):
    path = workbook(tmp_path / "a.xlsx", ["a", "b"], [1, 2], [3, "=A3+1"])
    with pytest.raises(InputError, match="cell B3 holds a formula with no saved value"):
        read_table(path)


@pytest.mark.parametrize(
    ("cell", "value"),
    [('<c r="B3"><f>A3+1</f><v>4</v></c>', 4), ('<c r="B3" t="str"><f>""</f><v></v></c>', np.nan)],
)
def test_a_formulas_saved_value_is_read(tmp_path, cell, value):
    path = workbook(tmp_path / "a.xlsx", ["a", "b"], [1, 2], [3, "=A3+1"])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub('<c r="B3".*?</c>', cell, old.read(name).decode()))
    assert_array_equal(read_table(tmp_path / "b.xlsx").numbers(1), [2, value])


@pytest.mark.parametrize(("name", "cell"), [("BZ", "BZ1048576"), ("other", "XFD1048576")])
def test_a_far_cell_on_another_sheet_is_never_loaded(name, cell):
    tracemalloc.start()
    try:
        table = read_table(CASES / f"stray_{name}.xlsx", sheet="Sheet")
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    expected = pd.read_excel(CASES / f"stray_{name}.xlsx", sheet_name="Sheet", engine="openpyxl")
    assert column(table, "pitch") == expected.pitch.tolist()
    with pytest.raises(InputError, match=f"sheet notes is nearly empty .* {cell}; .* --sheet"):
        read_table(CASES / f"stray_{name}.xlsx")


def test_a_far_cell_with_only_a_style_is_harmless(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", ["a"], [1], [2]))
    book.active["XFD1048576"].number_format = "0.0"
    book.save(tmp_path / "a.xlsx")
    assert column(read_table(tmp_path / "a.xlsx"), "a") == [1, 2]


@pytest.mark.filterwarnings("error")
def test_a_column_with_a_space_in_its_name_survives_netcdf(tmp_path):
    (tmp_path / "a.csv").write_text(
        "pitch,Trial Number,Key\tname\n60,1,a\n62,2,b\n64,3,c\n61,4,d\n"
    )
    result = forehear.expect(tmp_path / "a.csv", tmp_path / "a.nc", features="pitch")
    loaded = forehear.load(tmp_path / "a.nc")
    assert loaded.identical(result)
    assert loaded.coords["Trial Number"].values.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("a.krn", "MIDI"), ("a.musicxml", "MIDI"), ("a.TextGrid", "Down to Table"), ("a.nwb", "CSV")],
)
def test_a_format_that_is_not_read_is_not_called_damaged(tmp_path, name, remedy):
    (tmp_path / name).write_text("**kern\n4c\n")
    with pytest.raises(InputError, match=f"this format .* is not read; .*{remedy}"):
        read_table(tmp_path / name)
