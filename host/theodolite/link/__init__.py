"""The host end of the link: reports from bytes, and bytes from wishes."""
