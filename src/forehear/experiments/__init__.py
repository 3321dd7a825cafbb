"""Experiments that people take in a browser.

make          `experiment` writes a folder: the design, its sounds, the page and the texts
server        `serve` runs it, within limits; `api` has what the page may ask
export        `responses` turns what was stored into tables, and `scores`

procedures/   each task's procedure, as it is settled when the folder is made
recordings    a researcher's table of trials, and the sound files that it names
columns       what a custom experiment reads from its trials' columns, and what it carries along
choosing      the options of adaptive and staircase trials, and the rule that they make
description   the folder's layout, and experiment.json, which is all that the other two need
questions     the ways of answering a trial, and how each is marked
course        where a participant is, given what they have answered
selector      a stored rule at work: a run's next trial, and its estimates
store         the database
texts         what participants read, checked; `keys` has the keys that they may press
headphones    the headphone check
jspsych       fetching the library that runs the page
page/         what runs in the browser; `opening` translates what it shows before its scripts run
wording/      the texts that a researcher starts from
"""
