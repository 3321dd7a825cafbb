import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from forehear import InputError
from forehear.io.tables import read_table, table_text

CLEAN = "time_s,pitch,tone\n0.5,60.25,fermé\n1,NA,None\n1.5,-2,b\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
PITCH = [60.25, np.nan, -2]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "a.csv", **options)

    return read


def assert_clean(table):
    assert_array_equal(table.numbers(table.require("time_s")), [0.5, 1, 1.5])
    assert_array_equal(table.numbers(table.require("pitch")), PITCH)
    assert list(table.values(table.require("tone"))) == ["fermé", "None", "b"]
    assert len(table.names) == 3


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "semicolons": SEMICOLONS,
    "separator line": "sep=;\n" + SEMICOLONS,
    "quoted decimal commas": CLEAN.replace("60.25", '"60,25"'),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "headings": CLEAN.replace("time_s,pitch,tone", "Time (s), PITCH ,Tone"),
    "title": '"Tones" for day 1, run 2, left ear, loud\n\n' + CLEAN,
    "padded title": "Pitch;;\nSubject;12;\n;;\n" + SEMICOLONS,
    "comments": "# made by hand\n" + CLEAN.replace("1,NA", "# a rest\n1,NA"),
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "commented header": "# " + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n  \n"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "trailing commas below the header": CLEAN.replace("\n", ",\n").replace("tone,", "tone"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("wanted", [(), ("pitch", "time_s")])
def test_text_as_people_save_it(read, form, wanted):
    assert_clean(read(SAVED[form], wanted=wanted))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert_clean(read(CLEAN, encoding))


@pytest.mark.parametrize(
    "text",
    [
        "60.25\nnan\n-2",
        "pitch\n60,25\nNaN\n-2\n",
        'pitch\n60.25\n""\n-2\n',
        "My melody\n\npitch\n60.25\n\nNA\n-2\n\n",
        "  6.025e+01\n  NaN\n -2.0e0\n",
        "60.25, NaN, -2\n",
    ],
)
def test_a_single_column(read, text):
    table = read(text)
    assert len(table.names) == 1
    assert_array_equal(table.numbers(0), PITCH)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,b\n1.234,x\n", {}, 1.234),
        ("a;b\n1.234;0,5\n", {}, 1234),
        ("a;b\n1,234;0,5\n", {}, 1.234),
        ("a;b\n1.234;0.5\n", {}, 1.234),
        ('a,b\n"1,234.5",x\n', {}, 1234.5),
        ("a;b\n1 234,5;x\n", {}, 1234.5),
        ("a;b\n1,234;x\n", {"decimal": ","}, 1.234),
        ("1,5\n2,5\n", {"decimal": ","}, 1.5),
    ],
)
def test_decimal_marks(read, text, options, expected):
    assert read(text, **options).numbers(0)[0] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("a,b\n", "no rows of data"),
        ("a;b\n1,234;x\n", "row 2, column a: '1,234' may be a fraction or in thousands"),
        ("a;b\n1.234;x\n", "give --decimal"),
        ("a;b\n1.5;x\n2,5;y\n", "row 3, column a: '2,5' is not a number with the same decimal"),
        ("a,b\n1,x\n\n2 Hz,y\n", "row 4, column a: '2 Hz' is not a number"),
        ("a,b\n1,x\n1e999,y\n", "row 3, column a: '1e999' is not a finite number"),
        ("1\n2\nthree\n4\n5\n", "row 3, column x: 'three' is not a number"),
        ("a,b\n1,2\n3,4,5\n", "row 3 has 3 cells, but the table has 2"),
        ('a,b\n1,"x\n2,y\n', "row 2 cannot be read; check its quotes"),
        ("a b\n1 2\n3\n5 6\n", "row 3 has 1 of 2 cells"),
        ("a,b\n1,x\n2,y\nTotal,\n", "row 4 is labelled 'Total'"),
    ],
)
def test_what_is_in_doubt_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text).numbers(0)


def test_columns_are_found_exactly_before_nearly(read):
    table = read("f,F,g,g\n1,2,3,4\n")
    assert (table.find("f"), table.find("F"), table.find("h")) == (0, 1, None)
    with pytest.raises(InputError, match="2 columns are named g"):
        table.find("g")
    with pytest.raises(InputError, match="no column h; the columns are f, F, g, g"):
        table.require("h")


def test_identifiers_stay_text(read):
    table = read("id,version,long,count\n007,1.1,12345678901234567890,1\n8,1.10,1,2\n")
    expected = [["007", "8"], ["1.1", "1.10"], ["12345678901234567890", "1"], [1, 2]]
    assert [list(table.values(column)) for column in range(4)] == expected


def test_formulas_are_written_as_text_and_read_back(read):
    texts = ["=1+1", "@SUM(A1)", "-2+3", "'=x", "+", "-2", "it's"]
    text = table_text(pd.DataFrame({"n": range(7), "=name": texts}))
    written = [line.split(",")[1] for line in text.splitlines()]
    assert written == ["'=name", "'=1+1", "'@SUM(A1)", "'-2+3", "''=x", "+", "-2", "it's"]
    table = read(text)
    assert (table.names, list(table.values(1))) == (["n", "=name"], texts)


def test_raw_exports_of_experiments(data):
    for name, column in [
        ("jspsych_pitch_s10", "offset"),
        ("psychopy_coder_pitch_s10", "shift_size"),
        ("psychopy_builder_pitch", "key_resp_2.rt"),
        ("psychopy_online_rhythm", "main_key_resp_audReg.rt"),
    ]:
        path = data / f"experiments/{name}.csv"
        table, expected = read_table(path), pd.read_csv(path, low_memory=False)
        assert_allclose(table.numbers(table.require(column)), expected[column], rtol=1e-12)


def test_a_workbook_with_a_title_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Run 1")
    rows = [[0.5, 60.25, "fermé"], [], [1, None, "None"], [1.5, "-2", "b"]]
    for row in [["Tones"], [], ["Time_s", "Pitch", "tone"], *rows]:
        sheet.append([None, *row])
    book.save(tmp_path / "a.xlsx")
    assert_clean(read_table(tmp_path / "a.xlsx"))

    book.copy_worksheet(sheet).title = "Run 2"
    book.save(tmp_path / "a.xlsx")
    assert_clean(read_table(tmp_path / "a.xlsx", sheet="run 2"))
    with pytest.raises(InputError, match="could be on Run 1, Run 2; choose with --sheet"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbooks_numbers_do_not_follow_the_decimal_mark_of_its_text(tmp_path, decimal):
    book = openpyxl.Workbook()
    for row in [["stored", "typed"], [1.234, "1,5"], [2.125, "2,5"]]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx", decimal=decimal)
    assert_array_equal([table.numbers(0), table.numbers(1)], [[1.234, 2.125], [1.5, 2.5]])


@pytest.mark.parametrize("name", ["level (µV)", "angle °"])
def test_a_lone_symbol_is_not_read_in_a_rare_encoding(read, name):
    assert read(f"time_s,{name}\n1,2\n", "cp1252").names == ["time_s", name]


def test_numpy_and_matlab_files(tmp_path):
    np.save(tmp_path / "a.npy", PITCH)
    savemat(tmp_path / "row.mat", {"pitch": PITCH, "rate": 44_100, "other": np.arange(9)})
    savemat(tmp_path / "struct.mat", {"s": {"pitch": PITCH}})
    with h5py.File(tmp_path / "new.mat", "w", userblock_size=512) as file:
        file["pitch"] = [PITCH]
        file["pitch"].attrs["MATLAB_class"] = np.bytes_("double")
    for path in tmp_path.iterdir():
        assert_array_equal(read_table(path, wanted=["pitch"]).numbers(0), PITCH)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((2, 50)), r"time down its rows.*x \(float64, 2x50\)"),
        (np.ones(5, complex), "real numbers"),
        (np.array([{}, {}]), "not a whole NumPy array of numbers"),
    ],
)
def test_arrays_that_are_refused(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "a.npy")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "npy", "mat"])
def test_a_file_of_another_kind_is_refused(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_bytes(np.random.default_rng(0).bytes(3000))
    with pytest.raises(InputError, match="this is not a"):
        read_table(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize("wanted", [["pitch"], []])
@pytest.mark.parametrize(
    "text",
    [
        pytest.param(",pitch\n0,440\n1,880\n", id="pandas"),
        pytest.param('"","pitch"\n"1",440\n"2",880\n', id="R"),
        pytest.param("# pitch level\n440 -20\n880 -30\n", id="numpy"),
        pytest.param("# made today\npitch level\n440 -20\n# a pause\n880 -30\n", id="comments"),
    ],
)
def test_row_labels_and_comment_marks_do_not_move_the_columns(read, text, wanted):
    table = read(text, wanted=wanted)
    assert_array_equal(table.numbers(table.require("pitch")), [440, 880])


def test_a_spaced_header_with_too_many_names_is_refused(read):
    with pytest.raises(InputError, match="row 2 has 2 of 3 cells"):
        read("# mean pitch level\n440 -20\n880 -30\n", wanted=["pitch"])


@pytest.mark.parametrize("labels", [["None", "1", "2"], ["12e1", "13", "14"]])
def test_labels_that_look_like_numbers_stay_as_they_are(read, labels):
    table = read("x,label\n" + "".join(f"1,{label}\n" for label in labels))
    assert list(table.values(1)) == labels


@pytest.mark.parametrize(("separator", "missing"), [(",", ""), ("\t", "n/a")])
def test_a_table_of_numbers_reads_back_exactly(tmp_path, separator, missing):
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=200) * 10.0 ** rng.integers(-300, 300, 200), np.nan, 0, 1, 1e16]
    frame = pd.DataFrame({"n": np.arange(204), "a, b": x})
    (tmp_path / "a.csv").write_text(table_text(frame, separator=separator, missing=missing))
    back = pd.read_csv(tmp_path / "a.csv", sep=separator, float_precision="round_trip")
    pd.testing.assert_frame_equal(back, frame, check_exact=True)


def test_rows_keep_their_numbers_far_into_a_long_table(tmp_path):
    lines = ["x,note", *(f"{n - 300},plain" for n in range(900))]
    lines[400], lines[600], lines[700] = '99,"two\nlines"', "# a pause", ""
    (path := tmp_path / "a.csv").write_text("\n".join([*lines, "oops,plain"]))
    table = read_table(path)
    assert table.cells.index.tolist() == [n for n in range(2, 904) if n not in (402, 602, 702)]
    with pytest.raises(InputError, match="row 903, column x: 'oops' is not a number"):
        table.numbers(0)


def test_two_spellings_of_a_number_are_labels_among_many_distinct_ones(tmp_path):
    cells = [f"{n}.1" for n in range(50)]
    for last, kind in (("7.1", "f"), ("7.10", "O")):
        (path := tmp_path / "a.csv").write_text("\n".join(["item", *cells, last]))
        assert read_table(path).values(0).dtype.kind == kind
