"""`theodolite calibrate`: moves the mount against a fixed object, and fits the station to what the camera saw."""
