"""All that is fixed when a session starts. A recording holds it, so that replay can make the same session."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Self

from theodolite.errors import InputError
from theodolite.options import Options
from theodolite.tracking.finders.template import Template
from theodolite_hdl.protocol.registers import Settings

if TYPE_CHECKING:
    from theodolite.tracking.pointing import Pointing


@dataclass(frozen=True)
class Setup:
    width: int
    height: int
    options: Options = field(default_factory=Options)
    targets: Sequence[Sequence[float]] = ()  # boxes or points in the first frame
    template: Template | None = None
    live: bool = False  # the device is running already, so the first commit waits for a frame
    features: bool = True  # as in `Profile`
    lean: bool = False
    credit: int = Settings.credit
    preview_pages: int = 0
    metering: bool = False  # keep a histogram of the light about the target coming
    pointing: Pointing | None = None  # None without a mount

    def __post_init__(self) -> None:
        if self.targets and (self.options.acquire or self.options.template):
            raise InputError("give either --box or --point, or else --acquire or --template")

    def to_json(self) -> dict[str, Any]:
        template = self.options.template
        values = asdict(replace(self, options=replace(self.options, template=template and str(template))))
        return values | {"pointing": self.pointing and self.pointing.model_dump(mode="json")}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """Raises `InputError` for a setup that this release does not understand."""
        for kind, given in ((cls, values), (Options, values["options"])):
            if unknown := given.keys() - {each.name for each in fields(kind)}:
                raise InputError(f"the setting {min(unknown)} is not known")
        pointing = None
        if values.get("pointing"):
            # Pydantic is slow to load, and a clip has no use for it.
            from theodolite.station import validated
            from theodolite.tracking.pointing import Pointing

            pointing = validated(Pointing, values["pointing"], "the setup")
        return cls(**{**values, "options": Options(**values["options"]), "pointing": pointing})
