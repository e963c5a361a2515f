"""The default method: peaks propose, thumbnails decide."""
