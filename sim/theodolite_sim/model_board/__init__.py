"""A board with its camera and cable, modelled above the level of pins, in which anything can be made to go wrong."""
