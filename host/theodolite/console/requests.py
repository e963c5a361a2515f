"""What the page may ask for."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from theodolite.session.events import ActionName

VALUE_COUNTS = {"pick": (2, 4), "nudge": (2,), "jog": (2,), "exposure": (0, 2), "record": (1,), "pause": (1,)}


class Request(BaseModel):
    """An `Action`; or `next`, for another update; or `pause`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: ActionName | Literal["next", "pause"]
    values: tuple[float, ...] = ()
    target: Literal[0, 1] = 0
    frame: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        if len(self.values) not in VALUE_COUNTS.get(self.name, (0,)):
            raise ValueError(f"{self.name} does not take {len(self.values)} values")
        if self.name == "jog" and max(map(abs, self.values)) > 1:
            raise ValueError("a jog is at most 1 either way")
        if self.name == "exposure" and min(self.values, default=1) <= 0:
            raise ValueError("exposure and gain must be above 0")
        return self
