"""What a build of the device holds. Bitstreams and engines are made from the same profiles."""

from dataclasses import dataclass

MAX_SIDE = 4096  # positions travel as 16 bits, in sixteenths of a pixel


@dataclass(frozen=True)
class Profile:
    max_width: int
    max_height: int
    lanes: int = 1
    features: bool = False  # feature quantisers, cells and peaks: all that the methods besides the paper's need
    bulk_queue_bytes: int = 8192
    # For a small chip on a fast link: it sends projections in place of fixes, keeps no credit, and its windows
    # stay where they were put.
    lean: bool = False

    def __post_init__(self) -> None:
        if not (1 < self.max_width <= MAX_SIDE and 1 < self.max_height <= MAX_SIDE):
            raise ValueError(f"a profile's sides must be between 2 and {MAX_SIDE} pixels")
        if self.lanes < 1 or self.lanes & (self.lanes - 1):
            raise ValueError("a profile's lanes must be a power of two")
        if self.features and self.lanes != 1:
            raise ValueError("the feature stages take one lane")
        if self.lean and (self.features or self.lanes != 1 or max(self.max_width, self.max_height) > 1023):
            raise ValueError("a lean profile has one lane, no feature stages, and sides of at most 1023 pixels")

    @property
    def lane_bits(self) -> int:
        return self.lanes.bit_length() - 1

    @property
    def max_beats(self) -> int:
        """Beats in the longest line."""
        return -(-self.max_width // self.lanes)

    @property
    def max_pixels(self) -> int:
        return self.max_width * self.max_height

    def fits(self, width: int, height: int) -> bool:
        return width <= self.max_width and height <= self.max_height


# Smallest first. The 12F has the 25F's fabric.
PROFILES = {
    "ulx3s-25f": Profile(1920, 1080, features=True),
    "ulx3s-85f": Profile(MAX_SIDE, MAX_SIDE, features=True),
}
LEAN_PROFILE = Profile(752, 480, lean=True)
DEFAULT_PROFILE = PROFILES["ulx3s-25f"]
