"""A station: its site, camera, mount and alignment, as one TOML file describes them."""

import re
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from theodolite.errors import InputError
from theodolite.media.user_files import read_text
from theodolite_hdl.protocol.service import MAX_RATE, RATE_BITS, SERVO_REACH

MAX_BYTES = 100_000
MAX_STEPS_S = MAX_RATE * 1e6 / (1 << RATE_BITS)
BOARD_DRIVERS = ("steppers", "servos")

Positive = Annotated[float, Field(gt=0)]
FieldOfView = Annotated[float, Field(ge=0.001, le=140)]
Turn = Annotated[float, Field(ge=-360, le=360)]
Elevation = Annotated[float, Field(ge=-90, le=90)]
Two = Field(min_length=2, max_length=2)


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Site(_Table):
    latitude_deg: Elevation
    longitude_deg: float = Field(ge=-180, le=180)
    height_m: float = Field(default=0.0, ge=-500, le=9000)
    sun_keep_out_deg: float = Field(default=15.0, ge=0, le=60)


class CameraSettings(_Table):
    field_deg: FieldOfView
    rotation_deg: Turn = 0.0
    mirrored: bool = False
    distortion: float = Field(default=0.0, ge=-0.2, le=0.5)
    exposure_s: float = Field(default=0.002, ge=0, le=1)
    readout_s: float = Field(default=0.0, ge=0, le=1)
    latency_s: float = Field(default=0.0, ge=-0.5, le=1)
    zoom_fields_deg: list[FieldOfView] = []
    autofocus: bool = False
    rotator: Literal["none", "clockwise", "anticlockwise"] = "none"

    @model_validator(mode="after")
    def _check(self) -> Self:
        fields = [self.field_deg, *self.zoom_fields_deg]
        if any(narrow >= wide for wide, narrow in pairwise(fields)):
            raise ValueError("zoom_fields_deg must each be narrower than the one before, and than field_deg")
        return self


class Axis(_Table):
    max_rate_deg_s: float = Field(gt=0, le=1000)
    max_acceleration_deg_s2: float = Field(gt=0, le=100_000)
    travel_deg: Annotated[list[Annotated[float, Field(ge=-3600, le=3600)]], Two]
    backlash_deg: float = Field(default=0.0, ge=0, le=5)
    steps_per_deg: Positive | None = None
    rates_deg_s: list[Positive] = []
    reversed: bool = False

    @property
    def sign(self) -> int:
        return -1 if self.reversed else 1

    @property
    def signed_steps_per_deg(self) -> float:
        assert self.steps_per_deg
        return self.sign * self.steps_per_deg

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.travel_deg[0] >= self.travel_deg[1]:
            raise ValueError("travel_deg must be the lower limit, then the higher")
        if any(slow >= fast for slow, fast in pairwise(self.rates_deg_s)):
            raise ValueError("rates_deg_s must rise")
        if self.rates_deg_s and self.rates_deg_s[0] > self.max_rate_deg_s:
            raise ValueError("rates_deg_s are all above max_rate_deg_s")
        return self


class MountSettings(_Table):
    driver: Literal["steppers", "servos", "alpaca", "indi", "visca"]
    geometry: Literal["altaz", "equatorial"] = "altaz"
    address: str = ""
    device: str = ""
    focuser: str = ""
    rotator: str = ""
    focus_travel: Annotated[list[Annotated[int, Field(ge=0, le=0xFFFF)]], Two] = [0x1000, 0xC000]
    pan_counts: Literal["left", "right"] | None = None
    end_stops: bool = False
    delay_s: float = Field(default=0.02, ge=0, le=1)
    jog_deg_s: Positive | None = None
    avoid_sun: bool = True
    first: Axis
    second: Axis

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return self.first, self.second

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.driver not in BOARD_DRIVERS and not self.address:
            raise ValueError(f"the {self.driver} driver needs an address")
        if self.driver in ("alpaca", "indi") and not re.fullmatch(r"[^/\s]+:\d{1,5}", self.address):
            raise ValueError(f"address must be HOST:PORT; it is {self.address!r}")
        if self.driver in ("alpaca", "visca") and not re.fullmatch(r"\d*", self.device + self.focuser + self.rotator):
            raise ValueError(f"device, focuser and rotator must be numbers, in quotes, for the {self.driver} driver")
        if self.focus_travel[0] >= self.focus_travel[1]:
            raise ValueError("focus_travel must be the lower limit, then the higher")
        if self.driver == "indi" and not (self.device and self.geometry == "equatorial"):
            raise ValueError('the indi driver needs a device, and geometry = "equatorial"')
        for name, axis in zip(("first", "second"), self.axes, strict=True):
            steps = axis.steps_per_deg or 0.0
            if self.driver in (*BOARD_DRIVERS, "visca") and not steps:
                raise ValueError(f"the {self.driver} driver needs {name}.steps_per_deg")
            if self.driver == "visca" and not 0 < len(axis.rates_deg_s) <= 24:
                raise ValueError(f"the visca driver needs {name}.rates_deg_s, one for each of up to 24 speeds")
            if self.driver in BOARD_DRIVERS and axis.max_rate_deg_s * steps > MAX_STEPS_S:
                raise ValueError(f"{name}.max_rate_deg_s needs more than {MAX_STEPS_S:.0f} steps a second")
            if self.driver == "servos" and max(map(abs, axis.travel_deg)) * steps > SERVO_REACH:
                raise ValueError(f"{name}.travel_deg goes past a servo's {SERVO_REACH / steps:.1f} degrees either way")
        return self


class Alignment(_Table):
    first_zero_deg: Turn = 0.0
    second_zero_deg: Turn = 0.0
    tilt_north_deg: Elevation = 0.0
    tilt_east_deg: Elevation = 0.0


class Landmark(_Table):
    """Where the axes were with something on the boresight, and where that thing appeared in the sky."""

    axes_deg: Annotated[list[float], Two]
    azimuth_deg: Turn
    elevation_deg: Elevation


class PowerUp(_Table):
    """The signs by which a power-up of the mount can be known again. A station's is that of its alignment."""

    utc_s: float
    clock_us: int | None = None  # the counter of a board that drives the mount, at `utc_s`
    axes_deg: Annotated[list[float], Two] | None = None  # the readings of any other mount
    offsets_deg: Annotated[list[Turn], Two] = [0.0, 0.0]  # added to the readings, to give those of the alignment


class Tracking(_Table):
    coast_s: float = Field(default=3.0, ge=0, le=60)
    search_s: float = Field(default=10.0, ge=0, le=600)
    distance_m: float = Field(default=1000.0, gt=0)


class Station(_Table):
    format: Literal[1]
    site: Site | None = None
    camera: CameraSettings
    mount: MountSettings
    alignment: Alignment = Alignment()
    tracking: Tracking = Tracking()
    landmarks: list[Landmark] = []
    power_up: PowerUp | None = None

    @property
    def avoids_sun(self) -> bool:
        """False only if the file turns the cone off in so many words."""
        return self.mount.avoid_sun and not (self.site and self.site.sun_keep_out_deg == 0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        camera, mount = self.camera, self.mount
        if mount.geometry == "equatorial" and self.site is None:
            raise ValueError("an equatorial mount needs a [site]")
        if camera.zoom_fields_deg and mount.driver != "visca":
            raise ValueError("camera.zoom_fields_deg needs the visca driver")
        if camera.autofocus and not (mount.driver == "visca" or (mount.focuser and mount.address)):
            raise ValueError("camera.autofocus needs the visca driver, or a mount.focuser")
        if (camera.rotator != "none") != bool(mount.rotator and mount.driver in ("alpaca", "indi")):
            raise ValueError("camera.rotator and mount.rotator go together, with the alpaca or the indi driver")
        return self


def checked_station(values: dict[str, Any], source: object) -> Station:
    return validated(Station, values, source)


def validated[Model: BaseModel](model: type[Model], values: dict[str, Any], source: object) -> Model:
    """Raises an `InputError` of one line, which names `source` and the key at fault."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        problem = {"extra_forbidden": "is not a known key", "missing": "is missing"}.get(first["type"])
        if first["type"] == "value_error":
            problem = str(first["ctx"]["error"])
        problem = problem or f"{first['msg'].removeprefix('Input ')}; it is {first['input']!r}"
        key = ".".join(map(str, first["loc"]))
        raise InputError(": ".join(filter(None, (str(source), key, problem)))) from error


def load_station(path: Path) -> Station:
    try:
        return checked_station(tomllib.loads(read_text(path, MAX_BYTES)), path)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not TOML: {error}") from error
