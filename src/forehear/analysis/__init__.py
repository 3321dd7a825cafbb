"""From tables of trials to fitted or simulated listeners, for any task.

session      sorting out the options, and reading the trials
running      sharing fits among cores or a cluster, and resuming them
fit, simulate, recover
findings     the tables that a fit reports
contraction  the task whose listeners are fitted together
folder       writing them without loss
"""
