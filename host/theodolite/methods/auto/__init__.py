"""The default method: peaks propose, chips decide."""
