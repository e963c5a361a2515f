"""The operator's page, and the server behind it."""
