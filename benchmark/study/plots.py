"""The four plots of a study's report, as PNG files. Names are drawn as plain text."""

import io
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from .methods import Method, performance_profile, probability_of_improvement

_LINE_STYLES = ("-", "--", ":")


def png(draw: Callable[[Sequence[Method]], Figure], methods: Sequence[Method]) -> bytes:
    with mpl.rc_context({"text.parse_math": False, "font.size": 9, "axes.axisbelow": True}):
        draw(methods).savefig(image := io.BytesIO(), format="png", dpi=110)
    return image.getvalue()


def _labels(methods: Sequence[Method]) -> list[str]:
    return [textwrap.fill(method.name, 36) for method in methods]


def _look(number: int) -> dict[str, Any]:
    return {"color": f"C{number % 10}", "linestyle": _LINE_STYLES[number // 10 % len(_LINE_STYLES)]}


def aggregate_scores(methods: Sequence[Method]) -> Figure:
    panels = {
        "Delivered %, trained tasks": ("on_trained_tasks", "delivered", 100),
        "Delivered %, whole suite": ("summary", "delivered", 100),
        "IQM of delivered %": ("summary", "delivered_iqm", 100),
        "Score": ("summary", "score", 1),
    }
    figure = Figure((11, 1.1 + 0.3 * len(methods)), layout="constrained")
    figure.suptitle("Test split, with 95% intervals over seeds and episodes")
    axes = figure.subplots(1, len(panels), sharey=True)
    for panel, (title, (part, name, scale)) in zip(axes, panels.items(), strict=True):
        for number, method in enumerate(methods):
            summary = getattr(method, part)
            centre = getattr(summary, name)
            low, high = summary.intervals.get(name, (centre, centre))
            panel.plot(
                [scale * low, scale * high],
                [number] * 2,
                linewidth=9,
                solid_capstyle="butt",
                color=_look(number)["color"],
            )
            panel.plot(scale * centre, number, "k|", markersize=11)
        panel.set_title(title, fontsize=9)
        panel.grid(axis="x", alpha=0.3)
    axes[0].set_yticks(range(len(methods)), _labels(methods))
    axes[0].set_ylim(len(methods) - 0.5, -0.5)
    return figure


def profiles(methods: Sequence[Method]) -> Figure:
    figure, thresholds = Figure((8, 3.8), layout="constrained"), np.linspace(0, 1, 401)
    panel = figure.subplots()
    for number, method in enumerate(methods):
        panel.plot(100 * thresholds, performance_profile(method.shares, thresholds), **_look(number))
    panel.set(title="Performance profile on the test split", xlabel="Delivered %", xlim=(0, 100))
    panel.set_ylabel("Part of all seeds and tasks above that")
    return _with_legend(figure, panel, methods)


def improvements(methods: Sequence[Method]) -> Figure:
    figure = Figure((3.2 + 0.85 * len(methods), 2 + 0.5 * len(methods)), layout="constrained")
    panel, names = figure.subplots(), _labels(methods)
    table = np.full((len(methods), len(methods)), np.nan)
    for row, column in zip(*np.nonzero(~np.eye(len(methods), dtype=bool)), strict=True):
        table[row, column], low, high = probability_of_improvement(methods[row].shares, methods[column].shares)
        panel.text(column, row, f"{table[row, column]:.2f}\n{low:.2f}-{high:.2f}", ha="center", va="center", fontsize=8)
    panel.imshow(table, cmap="RdBu", vmin=-0.5, vmax=1.5, aspect="auto")
    panel.set_xticks(range(len(names)), names, rotation=30, ha="right")
    panel.set_yticks(range(len(names)), names)
    figure.suptitle("Probability that the row beats the column, with 95% intervals")
    return figure


def sample_efficiency(methods: Sequence[Method]) -> Figure:
    counts_frames = all("frames" in curve for method in methods for curve in method.curves)
    spent, label = ("frames", "Frames") if counts_frames else ("cpu_seconds", "CPU seconds")
    figure = Figure((8, 3.8), layout="constrained")
    panel = figure.subplots()
    for number, method in enumerate(methods):
        steps = min((curve[spent] for curve in method.curves), key=max)
        shares = 100 * np.array([np.interp(steps, each[spent], each["validation_delivered"]) for each in method.curves])
        panel.plot(steps, shares.mean(axis=0), marker=".", **_look(number))
        panel.fill_between(steps, shares.min(axis=0), shares.max(axis=0), alpha=0.12, linewidth=0, **_look(number))
    panel.set(title="Validation while training: the mean and range over seeds", xlabel=label, ylabel="Delivered %")
    panel.set_ylim(0, 100)
    return _with_legend(figure, panel, methods)


def _with_legend(figure: Figure, panel: Any, methods: Sequence[Method]) -> Figure:
    panel.grid(alpha=0.3)
    figure.legend(panel.lines, _labels(methods), loc="outside right center")
    return figure
