"""Formats that people in the field have, but that are not read, and what to do with each."""

from pathlib import Path

from forehear.core.errors import InputError

NOTATION_SUFFIXES = (".musicxml", ".mxl", ".xml", ".krn")
_IS_A_SCORE = "it holds a score, as a MIDI file does, and a table is needed here"
_TO_MIDI_IN_PYTHON = "convert it to a MIDI file, for example with music21"
_TO_CSV = "save its table as CSV"
_UNREAD = {
    (".musicxml", ".mxl"): ("MusicXML", _IS_A_SCORE),
    (".xml",): ("XML", "only MusicXML is, as a score"),
    (".mscz", ".mscx"): ("MuseScore", "export it as MusicXML or as a MIDI file"),
    (".krn",): ("Humdrum kern", _IS_A_SCORE),
    (".mei",): ("MEI", _TO_MIDI_IN_PYTHON),
    (".abc",): ("ABC", _TO_MIDI_IN_PYTHON),
    (".textgrid",): ("Praat TextGrid", "in Praat, use Down to Table and save the table as CSV"),
    (".pitch", ".pitchtier"): ("Praat pitch", "in Praat, save the Pitch listing as a text file"),
    (".nwb",): ("NWB", "save its trials or spike times as CSV, for example with PyNWB"),
    (".edat", ".edat2", ".edat3"): ("E-Prime", "export it from E-DataAid as tab-separated text"),
    (".psydat",): ("PsychoPy", "use the CSV file that PsychoPy saved beside it"),
    (".rds", ".rda", ".rdata"): ("R data", _TO_CSV),
    (".sav",): ("SPSS", _TO_CSV),
    (".parquet",): ("Parquet", _TO_CSV),
    (".numbers",): ("Apple Numbers", _TO_CSV),
    (".npz",): ("NumPy archive", "save the array alone, with numpy.save"),
}


def is_other_xml(path: Path) -> bool:
    """Tell whether this is an XML file that is not MusicXML, as may lie among a study's sounds."""
    if path.suffix.lower() != ".xml" or not path.is_file():
        return False
    with path.open("rb") as file:
        return b"score-" not in file.read(8192).replace(b"\0", b"")  # it may be UTF-16


def refuse_unread_format(path: Path) -> None:
    """Stop at a file of a known format that is not read, so that it is not called damaged.

    Parameters
    ----------
    path
        The file. Only its extension is looked at.

    Raises
    ------
    InputError
        Naming the format, and how to convert it.

    Examples
    --------
    >>> refuse_unread_format(Path("melody.mid"))
    >>> refuse_unread_format(Path("trials.sav"))
    Traceback (most recent call last):
    forehear.core.errors.InputError: this format (SPSS) is not read; save its table as CSV
    """
    for suffixes, (name, remedy) in _UNREAD.items():
        if path.suffix.lower() in suffixes:
            raise InputError(f"this format ({name}) is not read; {remedy}")
