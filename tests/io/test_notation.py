"""MusicXML and kern."""

import sys
import zipfile

import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import InputError

pytest.importorskip("music21")

KERN = """!!!COM: Müller
**kern\t**kern
*M4/4\t*M4/4
*MM60\t*MM60
=1\t=1
1C\t4g
.\t8qb
.\t4a
.\t4r
.\t[4cc
=2\t=2
1C\t4cc_
.\t4cc]
.\t4cc
.\t4b-
==\t==
*-\t*-
"""


def note(step, length, more="", before=""):
    pitch = f"<pitch><step>{step[0]}</step><octave>{step[1]}</octave></pitch>"
    return f"<note>{before}{pitch}<duration>{length}</duration>{more}</note>"


def tempo(per_minute):
    sound = f'<sound tempo="{per_minute}"/>'
    return f"<direction><direction-type><words/></direction-type>{sound}</direction>"


# A clarinet in B flat, with a chord symbol, a chord whose top note alone is tied, and a repeat.
MUSICXML = f"""<?xml version="1.0" encoding="UTF-8"?>
<score-partwise version="4.0">
<part-list><score-part id="P1"><part-name>Clarinet</part-name></score-part></part-list>
<part id="P1"><measure number="1">
<attributes><divisions>1</divisions><time><beats>4</beats><beat-type>4</beat-type></time>
<transpose><diatonic>-1</diatonic><chromatic>-2</chromatic></transpose></attributes>{tempo(60)}
<harmony><root><root-step>B</root-step></root><kind>major</kind></harmony>
{note("D3", 2)}{note("E4", 2)}{note("A4", 2, '<tie type="start"/>', "<chord/>")}
</measure><measure number="2">{tempo(120)}
{note("A4", 2, '<tie type="stop"/>')}{note("A4", 2)}
<barline location="right"><repeat direction="backward"/></barline>
</measure></part></score-partwise>"""


def notes_in(path, **options):
    result = forehear.expect(path, features=["midi_pitch", "duration_s"], **options)
    return [result.time_s, *result.input.values.T]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_kern_has_its_ties_merged_and_its_highest_spine_first(tmp_path, encoding):
    (path := tmp_path / "a.KRN").write_text(KERN, encoding, newline="\r\n")
    expected = [[0, 1, 3, 6, 7], [67, 69, 72, 72, 70], [1, 1, 3, 1, 1]]
    assert_allclose(notes_in(path, track=0), expected)


@pytest.mark.parametrize("name", ["a.musicxml", "a.xml", "a.mxl"])
def test_musicxml_is_heard_as_it_sounds(tmp_path, name, caplog):
    if (path := tmp_path / name).suffix == ".mxl":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("score.xml", MUSICXML)
    else:
        path.write_text(MUSICXML)
    assert_allclose(notes_in(path, track="clarinet"), [[0, 2, 5], [48, 67, 67], [2, 3, 1]])
    assert "repeats are not played" in caplog.text


def test_a_folders_other_xml_is_not_taken_for_a_score(tmp_path):
    (tmp_path / "a.xml").write_text(MUSICXML)
    (tmp_path / "notes.xml").write_text("<session/>")
    assert [(o.source.name, o.error) for o in forehear.expect_all(tmp_path)] == [("a.xml", None)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.musicxml", MUSICXML[:500], "not valid MusicXML"),
        ("a.mxl", "PK", "not valid MusicXML"),
        ("a.krn", "some words", "not valid kern"),
        ("a.krn", "**kern\n4r\n*-\n", "has no notes"),
        ("a.krn", KERN * 2, "several pieces"),
    ],
)
def test_a_bad_score_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        forehear.expect(tmp_path / name)


def test_the_extra_is_named_if_it_is_missing(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "music21", None)
    (tmp_path / "a.krn").write_text(KERN, "utf-8")
    with pytest.raises(InputError, match=r"forehear\[scores\]"):
        forehear.expect(tmp_path / "a.krn")


def test_a_kern_token_that_cannot_be_read_is_refused_and_not_dropped(tmp_path, capsys):
    (path := tmp_path / "a.krn").write_text("**kern\n4c\n4x\n4e\n*-\n")
    with pytest.raises(InputError, match="'4x' in line 3 cannot be read"):
        notes_in(path)
    assert not capsys.readouterr().err


@pytest.mark.parametrize(("ending", "is_cut"), [("", True), ("*-\n!!!ENC: us\n\n", False)])
def test_kern_that_was_cut_short_is_noticed(tmp_path, caplog, ending, is_cut):
    (path := tmp_path / "a.krn").write_text(f"**kern\n4c\n4d\n{ending}")
    notes_in(path)
    assert ("cut short" in caplog.text) == is_cut
