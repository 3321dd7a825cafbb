"""From a sound, a score or a table to the steps that a listener hears.

reading               the options
extracting            choosing a reader
sound, score, table   the readers
extraction, known     what a reader gives back, and what is known of each feature beforehand
"""
