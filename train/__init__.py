"""Trains the matcher of the `auto` method. docs/matcher.md describes the data, the network and how to run this."""
