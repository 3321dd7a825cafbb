"""A result as a table, a figure, a summary, or a file of any of these."""
