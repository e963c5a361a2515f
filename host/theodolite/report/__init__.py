"""One page that tells how a track went."""
