"""A network on an unknown number of rows, as facts about sequences.

One false fact proves everything, so each is tested on real runs.
"""
