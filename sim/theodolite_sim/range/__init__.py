"""The virtual range: a sky, things that fly in it, and a camera on a mount.

Vectors are east, north and up. None of the host's geometry is used, so that each is a check on the other.
"""
