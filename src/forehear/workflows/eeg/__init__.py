"""``forehear eeg`` and its companions: from files of EEG and events to folders of findings.

study       which recordings there are, whose they are, and how each is opened
events      each recording's events, from a table or its triggers
placing     the samples at which each recording's events happened
playlist    from the starts of sounds to the steps within them
person      one person's fit, which is a worker's unit of work
factors     the columns by which plain ERPs are averaged
regress     the verb
findings    its result
verdicts    what that comes to, in sentences; `methods` says how it was run
regressors  signals for other tools, with no recording
simulate    a BIDS study of simulated people
"""
