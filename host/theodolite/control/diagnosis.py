"""Names the likely cause when the picture does not move as the station file says that it should.

The picture cannot tell a backwards axis from a mirror, or two of them from a camera that is upside down. Guessing
would put the sun's cone in the wrong place, so each of these is left to the user.
"""

import cmath
import math

AXES = "first", "second"
STALLED = 0.25  # of the expected move
MAX_TURN_DEG = 30.0
MAX_SCALE = 1.45  # either way; half or twice is a wrong setting of microsteps


def stalled(*axes: int) -> str:
    if len(axes) > 1:
        return "neither axis moves the picture: a motor has stalled, or the motors have no power"
    return f"the {AXES[axes[0]]} axis does not move the picture: its motor has stalled or is not connected"


def disobeys(axis: int) -> str:
    return f"the {AXES[axis]} axis does not follow its commands: it is blocked, or `reversed` or a rate is wrong"


def wrong_direction(gains: tuple[complex, complex]) -> str:
    """`gains` are how each axis moved the picture, over how it should have. Returns "" if the directions are right."""
    first = math.degrees(cmath.phase(gains[0]))
    if abs(math.degrees(cmath.phase(gains[0] / gains[1]))) > 90:  # a reflection
        if 45 < abs(first) < 135:
            return "the axes are swapped: exchange their motors' plugs, or check `mirrored` and `rotation_deg`"
        name, other = (AXES[0], "mirrored") if abs(first) > 90 else (AXES[1], "mirrored and upside down")
        return f"the {name} axis turns backwards: change its `reversed`, unless the picture itself is {other}"
    turn = math.degrees(cmath.phase(sum(gain / abs(gain) for gain in gains)))
    if abs(turn) > 180 - MAX_TURN_DEG:
        return "the camera is upside down, or else both axes turn backwards: check `rotation_deg` and each `reversed`"
    if abs(turn) > MAX_TURN_DEG:
        return (
            f"the picture is turned by {abs(turn):.0f} degrees: check `rotation_deg`, and that the axes are not swapped"
        )
    return ""


def diagnose(gains: tuple[complex, complex], scaled: tuple[int, ...]) -> str:
    """Returns "" if the gains are near enough to 1 to be allowed for. Only the `scaled` axes' sizes are judged."""
    if still := [axis for axis, gain in enumerate(gains) if abs(gain) < STALLED]:
        return stalled(*still)
    if cause := wrong_direction(gains):
        return cause
    for axis in scaled:
        if not 1 / MAX_SCALE < abs(gains[axis]) < MAX_SCALE:
            size = f"{abs(gains[axis]):.2f} times as far as it should"
            return f"the {AXES[axis]} axis moves the picture {size}: check `field_deg` and `steps_per_deg`"
    return ""
