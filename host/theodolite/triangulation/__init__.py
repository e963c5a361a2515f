"""The path in space of a target that two or more stations followed."""
