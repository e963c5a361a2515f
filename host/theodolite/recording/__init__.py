"""Recordings: all that happened to a session, in MCAP, with the rows and pictures that it gave."""
