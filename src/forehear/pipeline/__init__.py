"""Whole jobs, from files to results: what the command line runs."""
