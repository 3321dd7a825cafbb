"""Choosing each trial from the responses so far.

A rule is immutable and keeps nothing about any person. Its choice is a pure function of a seed and
a history, so one rule serves many people in threads, and a session resumes from its stored trials.

rules        what all rules share: the history, the rows on offer, and when to stop
outcomes     responses as a few numbered outcomes
cells        the table of each outcome's probability in some cells of the models' grids
tabulating   making that table from models
beliefs      the posterior over the table's cells, and the information that each trial would add
informative  the rule that takes the most informative trial
staircase    the transformed up-down rule
storing      a rule as a file, which needs no model to be used
"""
