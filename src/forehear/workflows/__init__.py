"""What each verb does, from input files to output files.

expect, pitch, learn            the verbs on sounds, scores and tables
batch, sources                  the one loop over inputs, and which files a folder stands for
listening, several              the listener that the options ask for, or several of them
interleaving                    overlapping frames, heard by a listener for each phase
fit, simulate, recover          listeners and their responses, for any task
trials, people                  the task and its trials, and who is to be simulated
groups, posteriors              what a fit reports of groups, and makes of its draws
power, gain                     what `recover` says of a sample's size, and of adaptive trials
adaptive, staircase, sessions   choosing trials, and what the two ways share
eeg/, gpfa, options             the verbs on recordings of the brain, and their options
folder                          writing a folder of results without loss
"""
