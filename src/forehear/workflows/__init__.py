"""Whole analyses, from tables of data to a folder of findings.

fit, simulate, recover   listeners and their responses, for any task
session                  sorting out their options, and reading the trials
running                  sharing fits among cores or a cluster, and resuming them
findings                 the tables that a fit reports
contraction              the task whose listeners are fitted together
recordings, playlist     regression ERPs, and the events that they need
spikes                   GPFA
folder                   writing any of them without loss
"""
