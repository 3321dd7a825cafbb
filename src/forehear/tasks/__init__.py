"""Tasks: what a table of trials holds, and the models that answer them.

task, observers     what every task has, and what those share whose models are one class's settings
tables, listeners   reading tables as labs have them
findings            the tables that a fit reports
change, contraction, octave, shepard, two_notes   our tasks
"""
