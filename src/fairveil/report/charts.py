"""Small charts as inline SVG, narrow enough to read on a phone."""

from __future__ import annotations

import io
import math
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from rich.cells import cell_len, set_cell_size

from fairveil.estimates import Estimate
from fairveil.report.formats import Style, point, printable, ratio
from fairveil.report.searches import Points, metric
from fairveil.report.sweep import Series

INK, QUIET, RULE = "#1d2b36", "#566571", "#d9dfe3"
EARLIER, ACCENT, BAND = "#a9b4bd", "#1b6b85", "#e3f1e8"
PALETTE = (ACCENT, "#c4620a", "#7a4fa3", "#4d7c2a", "#b5365f", QUIET)
_LEAST_SPAN, _HIGHEST_RATIO = 0.04, 2

# Lengths are in points.
_WIDTH, _FONT, _LETTER, _FIGURE_ROOM = 290, 9.5, 5.6, 46
_LONGEST_LABEL = 20

_SETTINGS = {"svg.fonttype": "none", "text.parse_math": False, "font.size": _FONT}
# matplotlib keeps its settings in one global, which is borrowed for a chart and then put back.
_DRAWING = threading.Lock()


def bars(
    title: str,
    labels: Sequence[str],
    series: Mapping[str, Sequence[float | None]],
    style: Style,
    reach: float = 0,
) -> Markup:
    """A bar for each label in each series, on an axis to `reach` at least. The last stands out."""
    lengths = [value for values in series.values() for value in values if value and value > 0]
    thickness, keyed = 0.74 / len(series), len(series) > 1
    with _axes(labels, row=8 + 12 * len(series), above=20 * keyed) as axes:
        axes.set_xlim(0, max([*lengths, reach]) or 1)
        for number, (name, values) in enumerate(series.items()):
            color = (
                ACCENT if number == len(series) - 1 else (EARLIER, RULE)[(len(series) - number) % 2]
            )
            places = [row - 0.37 + thickness * (number + 0.5) for row in range(len(labels))]
            widths = [max(value or 0, 0) for value in values]
            axes.barh(places, widths, 0.88 * thickness, color=color, label=name, clip_on=False)
            for place, width, value in zip(places, widths, values, strict=True):
                _write(axes, style(value), (width, place), (4, 0), color=QUIET, size=_FONT - 1)
        axes.axvline(0, color=RULE, linewidth=0.8, clip_on=False)
        if keyed:
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(series), **_KEY)
        told = (
            f"{label}: {', '.join(f'{name} {style(v[row])}'.strip() for name, v in series.items())}"
            for row, label in enumerate(labels)
        )
        return _svg(axes, f"{title}. {'; '.join(told)}.")


_KEY: dict[str, Any] = {
    "frameon": False,
    "borderaxespad": 0,
    "handlelength": 0.8,
    "handletextpad": 0.4,
    "labelcolor": QUIET,
}


def intervals(
    title: str,
    labels: Sequence[str],
    estimates: Sequence[Estimate | None],
    style: Style,
    marks: Sequence[float],
    band: tuple[float, float] | None = None,
) -> Markup:
    """A dot and its interval for each label, on an axis that spans `marks`. The last stands out."""
    ends = [end for e in estimates if e for end in (e.low, e.value, e.high) if end is not None]
    ends = [*marks, *filter(math.isfinite, ends)]
    margin = 0.04 * (max(ends) - min(ends))
    with _axes(labels, row=22, below=16) as axes:
        axes.set_xlim(min(ends) - margin, max(ends) + margin)
        if band:
            axes.axvspan(*band, color=BAND, linewidth=0, clip_on=False)
        for mark in marks:
            axes.axvline(mark, color=RULE, linewidth=0.8, clip_on=False)
            text = style(mark).replace(".0%", "%")
            under = (mark, len(labels) - 0.5)
            _write(axes, text, under, (0, -8), ha="center", color=QUIET, size=_FONT - 1.5)
        for row, estimate in enumerate(estimates):
            line: dict[str, Any] = {"color": ACCENT if row == len(labels) - 1 else QUIET}
            if estimate and estimate.value is not None:
                if estimate.low is not None and estimate.high is not None:
                    axes.plot([estimate.low, estimate.high], [row, row], clip_on=False, **line)
                axes.plot([estimate.value], [row], "o", markersize=5, clip_on=False, **line)
            right = (axes.get_xlim()[1], row)
            _write(axes, point(estimate, style), right, (_FIGURE_ROOM - 1, 0), ha="right")
        told = (f"{label}: {point(e, style)}" for label, e in zip(labels, estimates, strict=True))
        return _svg(axes, f"{title}. {'; '.join(told)}.")


def lines(
    title: str,
    across: str,
    steps: Sequence[str],
    series: Sequence[Series],
    style: Style,
    band: tuple[float, float] | None = None,
) -> Markup:
    """Lines over evenly spaced steps, with a gap where a value is absent. Some value must exist."""
    values = np.array([one.values for one in series], dtype=float)
    spreads = np.nan_to_num(
        np.array([one.spreads or [0] * len(steps) for one in series], dtype=float)
    )
    values[~np.isfinite(values)] = np.nan
    low, high = np.nanmin(values - spreads), np.nanmax(values + spreads)
    if band:
        low, high = min(low, 1), max(high, 1)
    marks = _marks(low, high)
    left, below, tall, above = 40, 32, 118, 10 + 13 * math.ceil(len(series) / 2)
    small: dict[str, Any] = {"color": QUIET, "size": _FONT - 1.5}
    every = math.ceil(len(steps) / 7) if len(steps) <= 30 else round(len(steps) / 5)
    with _frame(left, 10, above, tall, below) as axes:
        ends = (-0.35, len(steps) - 0.65)
        axes.set(xlim=ends, ylim=(marks[0], marks[-1]))
        if band:
            axes.axhspan(*np.clip(band, marks[0], marks[-1]), color=BAND, lw=0, clip_on=False)
        for mark in marks:
            axes.axhline(mark, color=RULE, linewidth=0.6, clip_on=False)
            _write(axes, _tick(style, mark), (ends[0], mark), (-4, 0), ha="right", **small)
        for place in range(0, len(steps), every):
            _write(axes, steps[place], (place, marks[0]), (0, -9), ha="center", **small)
        _write(axes, across, (0.5, 0), (0, -23), xycoords="axes fraction", ha="center", **small)
        places = np.arange(len(steps))
        for number, (one, line, reach) in enumerate(zip(series, values, spreads, strict=True)):
            color = PALETTE[one.color % len(PALETTE)]
            look: dict[str, Any] = {"color": color, "clip_on": False}
            stroke: dict[str, Any] = look | {
                "linewidth": 1.4,
                "linestyle": "--" if one.dashed else "-",
            }
            if reach.any():
                axes.fill_between(places, line - reach, line + reach, alpha=0.13, lw=0, **look)
            axes.plot(places, line, **stroke)
            if len(steps) <= 15:
                face = "white" if one.dashed else color
                axes.plot(places, line, "o", markersize=3.5, markerfacecolor=face, **look)
            x, y = 2 + _WIDTH / 2 * (number % 2), below + tall + above - 6 - 13 * (number // 2)
            key = axes.figure.dpi_scale_trans
            axes.plot([x / 72, (x + 15) / 72], [y / 72] * 2, transform=key, **stroke)
            name = _shortened(one.name, 28)
            _write(axes, name, (x / 72, y / 72), (19, 0), xycoords=key, **small)
        told = (
            f"{one.name}: "
            + ", ".join(
                f"{style(one.values[n])} at {steps[n]}" for n in range(0, len(steps), every)
            )
            for one in series
        )
        return _svg(axes, f"{title}, by {across}. {'; '.join(told)}.")


_LOOKS: dict[str, dict[str, Any]] = {
    "faint": {"marker": "o", "ms": 3.5, "mew": 0, "color": EARLIER},
    "plain": {"marker": "o", "ms": 4.5, "mew": 0, "color": ACCENT},
    "square": {"marker": "s", "ms": 7, "mew": 1.4, "mfc": "none", "color": INK},
    "diamond": {"marker": "D", "ms": 6.5, "mew": 1.4, "mfc": "none", "color": PALETTE[2]},
    "chosen": {"marker": "*", "ms": 12, "mew": 0.5, "mec": "white", "color": PALETTE[1]},
}


def scatter(
    title: str,
    across: str,
    up: str,
    points: Sequence[Points],
    limits: Mapping[str, Sequence[float]],
) -> Markup:
    """Trials by two metrics, shaded where the limits on both hold. The last points lie on top."""
    placed: list[tuple[Points, list[Any]]] = [
        (one, found)
        for one in points
        if (found := [(t, m[across], m[up]) for t, m in one.trials if _has(m, across, up)])
    ]
    if not placed:
        return Markup('<p class="quiet">No trial has both figures.</p>')
    values = np.array([place for _, found in placed for _, *place in found], dtype=float).T
    x_is, y_is = metric(across), metric(up)
    # A few wild ratios would flatten the rest, so they are drawn on the top edge.
    if y_is.style is ratio:
        marked = [found[0][2] or 0 for _, found in placed if len(found) == 1]
        top, values[1] = values[1].max(), values[1].clip(max=max([_HIGHEST_RATIO, *marked]))
    else:
        top = -np.inf
    bounds = [limits.get(name, (-np.inf, np.inf)) for name in (across, up)]
    # Each axis reaches the nearer end of its limit, so that a miss shows how far it is.
    xs, ys = (
        _marks(min(seen.min(), highest), max(seen.max(), lowest))
        for seen, (lowest, highest) in zip(values, bounds, strict=True)
    )
    below, tall, above = 32, 150, 12 + 13 * math.ceil(len(placed) / 3)
    small: dict[str, Any] = {"color": QUIET, "size": _FONT - 1.5}
    with _frame(40, 16, above, tall, below) as axes:
        axes.set(xlim=xs[[0, -1]], ylim=ys[[0, -1]])
        if across in limits or up in limits:
            wide, high = np.clip(bounds[0], *xs[[0, -1]]), np.clip(bounds[1], *ys[[0, -1]])
            axes.fill(wide[[0, 1, 1, 0]], high[[0, 0, 1, 1]], color=BAND, lw=0, clip_on=False)
        for x in xs:
            axes.axvline(x, color=RULE, linewidth=0.6, clip_on=False)
            _write(axes, _tick(x_is.style, x), (x, ys[0]), (0, -9), ha="center", **small)
        for y in ys:
            axes.axhline(y, color=RULE, linewidth=0.6, clip_on=False)
            beyond = "≥ " if y == ys[-1] < top else ""
            _write(axes, beyond + _tick(y_is.style, y), (xs[0], y), (-4, 0), ha="right", **small)
        _write(axes, x_is.title, (0.5, 0), (0, -23), xycoords="axes fraction", ha="center", **small)
        key = axes.figure.dpi_scale_trans
        for number, (one, found) in enumerate(placed):
            look: dict[str, Any] = _LOOKS[one.look] | {"linestyle": "none", "clip_on": False}
            x, y = np.array([place for _, *place in found], dtype=float).T
            axes.plot(x, np.minimum(y, ys[-1]), **look)
            at = (7 + 95 * (number % 3)) / 72, (below + tall + above - 7 - 13 * (number // 3)) / 72
            axes.plot(*at, transform=key, **look)
            _write(axes, one.name, at, (8, 0), xycoords=key, **small)
        numbered: list[Any] = []
        for label, *place in [trial for _, found in placed[::-1] for trial in found if trial[0]]:
            spot = axes.transLimits.transform(np.array(place))
            if all(np.abs(spot - other).max() > 0.055 for other in numbered):
                numbered.append(spot)
                _write(axes, label, tuple(place), (4, 6), **small)
        told = (
            f"{one.name}: {y_is.style(found[0][2])} at {x_is.style(found[0][1])}"
            if len(found) == 1
            else f"{one.name}: {len(found)} trials"
            for one, found in placed
        )
        return _svg(axes, f"{title}. {'; '.join(told)}.")


def _has(metrics: Mapping[str, float | None], *names: str) -> bool:
    return bool(np.isfinite(np.array([metrics.get(name) for name in names], dtype=float)).all())


def _marks(low: float, high: float) -> NDArray[np.float64]:
    # The axis spans enough that a trifling change looks trifling.
    slack = max(0, _LEAST_SPAN - (high - low)) / 2
    floor = -np.inf if low < 0 else 0
    locator = MaxNLocator(4, steps=[1, 2, 5, 10])
    return np.array(locator.tick_values(max(low - slack, floor), high + slack))


def _tick(style: Style, mark: float) -> str:
    return style(round(float(mark), 9)).replace(".0%", "%")


@contextmanager
def _frame(left: float, right: float, above: float, tall: float, below: float) -> Iterator[Axes]:
    """Bare axes within fixed margins, which is much faster than fitting them."""
    height = above + tall + below
    with _DRAWING, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)  # type: ignore[arg-type, unused-ignore]
        # The browser draws the text, so it does not matter which letters matplotlib's font has.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(_WIDTH / 72, height / 72))
        width = _WIDTH - left - right
        axes = figure.add_axes((left / _WIDTH, below / height, width / _WIDTH, tall / height))
        axes.set_axis_off()
        yield axes


@contextmanager
def _axes(labels: Sequence[str], row: float, above: float = 0, below: float = 0) -> Iterator[Axes]:
    """Axes on which label i is at height i, top down."""
    shown = [_shortened(label) for label in labels]
    left = 10 + _LETTER * max(map(cell_len, shown))
    with _frame(left, _FIGURE_ROOM, above, row * len(labels), below) as axes:
        axes.set_ylim(len(labels) - 0.5, -0.5)
        for place, label in enumerate(shown):
            at_left = axes.get_yaxis_transform()
            _write(axes, label, (0, place), (-left, 0), xycoords=at_left)
        yield axes


def _shortened(label: str, most: int = _LONGEST_LABEL) -> str:
    text = printable(label)
    if cell_len(text) <= most:
        return text
    return set_cell_size(text, most - 1).rstrip() + "…"


def _write(
    axes: Axes, text: str, at: tuple[float, float], shift: tuple[float, float], **look: Any
) -> None:
    look = {"color": INK, "va": "center_baseline"} | look
    axes.annotate(text, at, shift, textcoords="offset points", annotation_clip=False, **look)


def _svg(axes: Axes, description: str) -> Markup:
    """The drawing as an element for a page. It has no ids, so that any number can share one."""
    assert isinstance(axes.figure, Figure)
    buffer = io.BytesIO()
    axes.figure.savefig(buffer, format="svg", transparent=True)
    drawn = ElementTree.fromstring(buffer.getvalue())
    svg = ElementTree.Element(
        "svg", {"viewBox": drawn.attrib["viewBox"], "role": "img", "class": "chart"}
    )
    svg.set("aria-label", printable(description))
    shapes = {f"#{shape.get('id')}": shape for shape in drawn.iterfind(".//{*}defs/{*}path")}
    for group in drawn.iterfind(".//{*}g"):
        for part in group:
            tag = part.tag.rpartition("}")[2]
            if tag == "use":
                shape = shapes[part.attrib["{http://www.w3.org/1999/xlink}href"]]
                moved = f"translate({part.get('x')} {part.get('y')})"
                ElementTree.SubElement(
                    svg, "path", d=shape.attrib["d"], style=part.attrib["style"], transform=moved
                )
            elif tag in ("path", "text"):
                ElementTree.SubElement(svg, tag, part.attrib).text = part.text
    return Markup(ElementTree.tostring(svg, encoding="unicode"))
