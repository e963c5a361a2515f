"""One module for each command. Its docstring is the summary; `add_arguments` declares the options; `run` does it.

They import what they need only in `run`, so that `--help` is quick.
"""
