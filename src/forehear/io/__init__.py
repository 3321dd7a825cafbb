"""Files: audio, MIDI, tables and saved results.

A reader's refusal does not name the file; its caller does, with `concerning`.
"""
