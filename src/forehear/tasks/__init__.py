"""Tasks: what a table of trials holds, and the models that answer them.

task, observers     what every task has, and what those share whose models are one class's settings
tables, listeners   reading tables as labs have them
findings            the tables that a fit reports
correlations        Pearson's correlation, as those tables give it
verdicts, methods   a fit's result and its methods, in sentences

Each of the other modules is a task.
"""
