"""Owns each track. Only this package says where a target is, and whether it is lost."""
