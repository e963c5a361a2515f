"""Assembles a run from a source of events, a session and outputs. Only this package imports `theodolite_sim`."""
