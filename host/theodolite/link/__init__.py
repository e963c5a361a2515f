"""The host's end of the link: it decodes reports and encodes commands."""
