"""Fits the network to samples, and writes it as ONNX."""

import math
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from theodolite.methods.auto.views import NEUTRAL, VIEW_SIDE
from train.network import KEY_WIDTH, KEYS, SUMMARY_WIDTH, Network
from train.samples import LIKENESS_SCALE
from train.scenes import SIDE

BATCH = 64
SHAPES = (
    (44, 48),
    (48, 44),
    (48, 44),
    (56, 36),
    (36, 56),
    (32, 32),
    (44, 44),
    (28, 28),
)  # rows and columns, as `auto` asks
PRESENT_ODDS = 2.5  # that a sample shows its target; taken out of the answers, which leaves likelihood ratios
MUON_RATE, ADAM_RATE, WARM_UP_STEPS = 0.012, 0.003, 100
AUTOCAST = torch.cpu._is_avx512_bf16_supported()  # elsewhere, 16-bit arithmetic is slower than 32-bit


def _recoloured(images: Tensor, colouring: Tensor) -> Tensor:
    return (
        (torch.bmm(images.flatten(1, -2).float() - NEUTRAL, colouring[:, :4]) + colouring[:, 4:])
        .clamp(0, 255)
        .view(images.shape)
    )


def _batch(samples: np.ndarray, rng: np.random.Generator) -> tuple[Tensor, ...]:
    """Cut to one shape, with gain, polarity and colour changed at random, and perhaps mirrored."""
    rows, columns = SHAPES[rng.integers(len(SHAPES))]
    top, left = (SIDE - rows) // 2 + rng.integers(-1, 2) * (rows < SIDE), (SIDE - columns) // 2
    chosen = samples[np.sort(rng.integers(len(samples), size=BATCH))]
    thumbnails, views = chosen["thumbnail"][:, top : top + rows, left : left + columns], chosen["views"]
    likeness = chosen["likeness"][:, :, top : top + rows, left : left + columns]
    boxes = chosen["box"] - np.array([left, top, 0, 0], np.float32)
    if rng.random() < 0.5:  # a view's centre is the middle of column 16, which must stay where it is
        thumbnails, views = (
            thumbnails[:, :, ::-1],
            views[:, :, :, np.minimum(VIEW_SIDE - np.arange(VIEW_SIDE), VIEW_SIDE - 1)],
        )
        likeness, boxes[:, 0] = likeness[..., ::-1], columns - boxes[:, 0]
    colouring = np.zeros((BATCH, 5, 4), np.float32)
    colouring[:, 0, 0] = np.exp(rng.normal(-0.1, 0.25, BATCH)) * np.where(
        rng.random(BATCH) < 0.05 + 0.2 * chosen["real"], -1, 1
    )
    hue = np.exp(rng.normal(-0.1, 0.3, BATCH) + 1j * rng.normal(0, 0.4, BATCH)) * (rng.random(BATCH) > 0.2)
    colouring[:, 1, 1], colouring[:, 1, 2], colouring[:, 2, 1], colouring[:, 2, 2] = (
        hue.real,
        hue.imag,
        -hue.imag,
        hue.real,
    )
    colouring[:, 3, 3], colouring[:, 4] = 1, NEUTRAL
    colouring[:, 4, 0] += rng.normal(0, 12, BATCH)
    images = (_recoloured(torch.from_numpy(part.copy()), torch.from_numpy(colouring)) for part in (thumbnails, views))
    return *images, *(
        torch.from_numpy(part.copy())
        for part in (likeness, chosen["view_sizes"], boxes, chosen["shown"], chosen["exact"])
    )


def _losses(answers: Tensor, boxes: Tensor, shown: Tensor, exact: Tensor) -> Tensor:
    """Of the place, the offset and the size. The first is a softmax over all places and "not here"."""
    rows, columns = answers.shape[2:]
    dx = boxes[:, 0, None, None] - (2 * torch.arange(columns) + 1)
    dy = boxes[:, 1, None, None] - (2 * torch.arange(rows) + 1)[:, None]
    spread_x, spread_y = (
        (0.8 + 0.04 * boxes[:, side, None, None]) * (2 - exact.float()[:, None, None]) for side in (2, 3)
    )
    wanted = torch.softmax(-((dx / spread_x) ** 2 + (dy / spread_y) ** 2).flatten(1) / 2, 1)
    inside = torch.minimum(boxes[:, :2], torch.tensor([2 * columns, 2 * rows]) - boxes[:, :2]).amin(1)
    present = shown * (inside + 0.5).clamp(0, 1)
    wanted = wanted * present[:, None]
    odds = functional.pad(answers[:, 0].flatten(1) + math.log(PRESENT_ODDS / (rows * columns)), (0, 1))
    shares = torch.cat([wanted, 1 - present[:, None]], 1)
    place = (torch.xlogy(shares, shares) - shares * odds.log_softmax(1)).sum(1)
    weights = wanted.view(-1, rows, columns) * (0.2 + 0.8 * exact[:, None, None])
    offset = (answers[:, 1] * 2 - dx).abs() / spread_x + (answers[:, 2] * 2 - dy).abs() / spread_y
    size = (answers[:, 3:] + 2 - torch.log(boxes[:, 2:, None, None] + 1)).abs().sum(1)
    return torch.stack([place.mean(), (weights * offset).sum() / BATCH, (weights * size).sum() / BATCH])


def fit(network: Network, samples: np.ndarray, steps: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    edges = network.searcher.answer.weight, network.searcher.features.layers[0].weight
    hidden = [each for each in network.parameters() if each.ndim == 2 and all(each is not edge for edge in edges)]
    others = [each for each in network.parameters() if all(each is not matrix for matrix in hidden)]
    optimisers = torch.optim.Muon(hidden, MUON_RATE, weight_decay=0.01), torch.optim.Adam(others, ADAM_RATE, fused=True)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda n: min((n + 1) / WARM_UP_STEPS, 1 - n / steps))
        for each in optimisers
    ]
    total, start = torch.zeros(3), time.monotonic()
    for step in range(1, steps + 1):
        thumbnails, views, likeness, view_sizes, *labels = _batch(samples, rng)
        with torch.autocast("cpu", enabled=AUTOCAST):
            answers = network(thumbnails, likeness / LIKENESS_SCALE, views, view_sizes)
        losses = _losses(answers.float(), *labels)
        network.zero_grad()
        (losses @ torch.tensor([1, 0.7, 2.0])).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        for part in (*optimisers, *schedules):
            part.step()
        total += losses.detach()
        if step % 500 == 0:
            place, offset, size = (total / 500).tolist()
            seconds = time.monotonic() - start
            print(f"step {step}, {seconds:.0f} s: place {place:.3f}, offset {offset:.3f}, size {size:.3f}", flush=True)
            total.zero_()


def export(network: Network, folder: Path) -> None:
    """Views change seldom and thumbnails every frame, so each has a model of its own."""
    network.eval()
    view, thumbnail = (torch.zeros(1, side, side, 4, dtype=torch.uint8) for side in (VIEW_SIDE, SIDE))
    torch.onnx.export(
        network.encoder, (view, torch.ones(1, 2)), folder / "encoder.onnx", input_names=["view", "size"], dynamo=False
    )
    torch.onnx.export(
        network.searcher,
        (
            thumbnail,
            torch.zeros(1, 4, SIDE, SIDE),
            torch.zeros(1, 2 * KEYS, KEY_WIDTH),
            torch.zeros(1, 2 * SUMMARY_WIDTH),
        ),
        folder / "searcher.onnx",
        input_names=["thumbnail", "likeness", "keys", "summaries"],
        output_names=["answers"],
        dynamic_axes={
            "thumbnail": {1: "rows", 2: "columns"},
            "likeness": {2: "rows", 3: "columns"},
            "answers": {2: "down", 3: "across"},
        },
        dynamo=False,
    )
