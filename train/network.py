"""The matcher: a Siamese network that compares a thumbnail with two views of the target."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from theodolite.methods.auto.views import NEUTRAL, VIEW_SIDE

STRIDE = 4  # squares to a cell of features; answers are given for each quarter of a cell
WIDTH, KEY_WIDTH, SUMMARY_WIDTH = 48, 32, 48
KEY_CELLS = slice(2, 7)  # the 5 x 5 cells about a view's centre
KEYS = 25
ANSWERS = 5  # the log likelihood ratio, the offset to the centre, and the logs of the width and height, each plus 1


class Conv(nn.Module):
    """Keeps its weights as a matrix, which is the form that the Muon optimiser takes."""

    def __init__(self, inputs: int, outputs: int, side: int = 3, stride: int = 1, dilation: int = 1, gain: float = 1.4):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, side * side * inputs) * gain / (inputs * side * side) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self._shape, self._layout = (outputs, side, side, inputs), (stride, dilation * (side // 2), dilation)

    def forward(self, planes: Tensor) -> Tensor:
        return functional.conv2d(planes, self.weight.view(self._shape).permute(0, 3, 1, 2), self.bias, *self._layout)


class Features(nn.Module):
    """From images as `views.Image` has them to features for each cell. Views and thumbnails share it."""

    def __init__(self) -> None:
        super().__init__()
        layers = Conv(8, 16, stride=2), Conv(16, 32), Conv(32, WIDTH, stride=2), Conv(WIDTH, WIDTH)
        self.layers, self.key = nn.ModuleList(layers), Conv(WIDTH, KEY_WIDTH, 1)
        self.register_buffer("scales", 1 / torch.tensor([64.0, 20, 20, 40]).view(1, 4, 1, 1))
        self.register_buffer("contrast_scales", 1 / torch.tensor([5.0, 6, 6, 30]).view(1, 4, 1, 1))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the features, and keys of unit length by which cells are compared."""
        planes = images.permute(0, 3, 1, 2).float() - NEUTRAL
        colours = (
            planes[:, [0, 1, 2, 0]].contiguous(memory_format=torch.channels_last)
            if self.training
            else planes[:, [0, 1, 2, 0]]
        )
        surround = functional.avg_pool2d(functional.avg_pool2d(colours, STRIDE), 3, 1, 1, count_include_pad=False)
        contrast = colours - functional.interpolate(surround, scale_factor=STRIDE, mode="bilinear")
        # With the luma squashed at two scales, a faint speck and a flame both give inputs of about 1.
        planes = torch.cat([planes * self.scales, torch.tanh(contrast * self.contrast_scales)], 1)
        if self.training:
            planes = planes.contiguous(memory_format=torch.channels_last)
        for layer in self.layers:
            planes = layer(planes).relu()
        keys = self.key(planes)
        return planes, keys * torch.rsqrt((keys * keys).sum(1, keepdim=True) + 0.01)


class ViewEncoder(nn.Module):
    """Describes a view by the keys of its central cells, and by a summary of the target and its surround."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        self.features, self.summarise = features, nn.Linear(2 * WIDTH + 2, SUMMARY_WIDTH)
        self.register_buffer("distances", (torch.arange(0.0, VIEW_SIDE, STRIDE) - VIEW_SIDE / 2).abs())

    def forward(self, views: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
        planes, keys = self.features(views)
        across, down = ((sizes[:, :, None] / 2 - self.distances) / STRIDE + 1).clamp(0, 1).unbind(1)
        inside = (down[:, :, None] * across[:, None])[:, None]
        target = (planes * inside).sum((2, 3)) / inside.sum((2, 3))
        summary = self.summarise(torch.cat([target, planes.mean((2, 3)), torch.log(sizes + 1) - 2], 1)).relu()
        keys = (keys * (0.3 + 0.7 * inside))[:, :, KEY_CELLS, KEY_CELLS]
        return keys.flatten(2).transpose(1, 2), summary


class Searcher(nn.Module):
    """Compares every cell of a thumbnail with every key of both views, and reads the answers from that."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        self.features, self.mix = features, Conv(WIDTH + 2 * KEYS, WIDTH, 1, gain=1)
        self.gather = Conv(4, WIDTH, 5, stride=STRIDE, gain=1.5)
        self.steer = nn.Sequential(nn.Linear(2 * SUMMARY_WIDTH, 96), nn.ReLU(), nn.Linear(96, 2 * WIDTH))
        self.layers = nn.ModuleList(Conv(WIDTH, WIDTH, dilation=dilation, gain=0.6) for dilation in (1, 2, 1))
        self.answer = Conv(WIDTH, 4 * ANSWERS, 1, gain=0.1)

    def forward(self, thumbnails: Tensor, likeness: Tensor, view_keys: Tensor, summaries: Tensor) -> Tensor:
        planes, keys = self.features(thumbnails)
        agreement = (3 * view_keys @ keys.flatten(2)).unflatten(2, keys.shape[2:])
        gain, shift = self.steer(summaries)[:, :, None, None].chunk(2, 1)
        agreement = agreement.to(planes.dtype)
        if self.training:
            agreement = agreement.contiguous(memory_format=torch.channels_last)
        planes = self.mix(torch.cat([planes, agreement], 1)) + self.gather(likeness.abs() * likeness)
        planes = (planes * (1 + gain) + shift).relu()
        for layer in self.layers:
            planes = (planes + layer(planes)).relu()
        return functional.pixel_shuffle(self.answer(planes), 2)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        features = Features()
        self.encoder, self.searcher = ViewEncoder(features), Searcher(features)

    def forward(self, thumbnails: Tensor, likeness: Tensor, views: Tensor, view_sizes: Tensor) -> Tensor:
        keys, summaries = self.encoder(views.flatten(0, 1), view_sizes.flatten(0, 1))
        return self.searcher(
            thumbnails, likeness, keys.reshape(-1, 2 * KEYS, KEY_WIDTH), summaries.view(len(thumbnails), -1)
        )
