"""Charts, as images that a page can hold."""

import base64
import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from theodolite.report.figures import Loss, Series, outline

COLOURS, UNLOCKED = ("#0040c0", "#963c00"), "#d4d4d4"
POINTS = 700


def _axes(across: str, up: str, height: float) -> Axes:
    figure = Figure((6, height))
    axes = figure.add_axes((0.13, 0.5 / height, 0.85, 1 - 0.6 / height), xlabel=across, ylabel=up)
    axes.set_prop_cycle(color=COLOURS)
    axes.ticklabel_format(useOffset=False)
    axes.grid(alpha=0.3)
    return axes


def _address(axes: Axes) -> str:
    image = io.BytesIO()
    axes.figure.canvas.print_figure(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def path_chart(across: tuple[str, Series], up: tuple[str, Series], locked: Series, downwards: bool) -> str:
    axes, (xs, ys) = _axes(across[0], up[0], 4), (across[1], up[1])
    held = np.where(locked, ys, np.nan)
    rows = outline([xs, held], POINTS)
    axes.plot(xs[rows], ys[rows], ":", color="#666", label="unlocked")
    axes.plot(xs[rows], held[rows], label="locked")
    start = np.isnan(held).argmin()
    axes.plot(xs[start], held[start], "o", label="first lock")
    axes.yaxis.set_inverted(downwards)
    axes.legend()
    return _address(axes)


def time_chart(times: Series, unit: str, lines: Mapping[str, Series], losses: Sequence[Loss]) -> str:
    axes = _axes("time, s", unit, 2.6)
    for name, values in lines.items():
        rows = outline([values], POINTS)
        axes.plot(times[rows], values[rows], label=name, linewidth=1.2)
    # Losses closer together than a point are drawn as one.
    spans: list[list[float]] = []
    for loss in losses:
        if spans and loss.start_s - spans[-1][1] < (times[-1] - times[0]) / POINTS:
            spans[-1][1] = loss.end_s
        else:
            spans.append([loss.start_s, loss.end_s])
    bars = [(start, end - start) for start, end in spans]
    axes.broken_barh(bars, (0, 1), transform=axes.get_xaxis_transform(), color=UNLOCKED, zorder=0)
    if len(times) > 1:
        axes.set_xlim(times[0], times[-1])
    if len(lines) > 1:
        axes.legend()
    return _address(axes)
