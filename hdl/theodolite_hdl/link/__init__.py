"""From reports to bytes, and from bytes to committed settings."""
