"""From a sound, a score or a table to the steps that a listener hears.

reading               the options
extracting            choosing a reader
sound, score, table   the readers
frames, clock         the audible part of a sound, and when it is measured
levels, controls      its power in each frame, and the acoustic controls for EEG
onsets, pitch         its onsets, and its pitch and notes
extraction, known     what a reader gives back, and what is known of each feature beforehand
"""
