"""The default method: a trained matcher, a belief about where the target is, and a planner for the probes."""
