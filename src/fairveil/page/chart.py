"""Lays out the chart of the Choose step. It is drawn as plain SVG, as its points take clicks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator

from fairveil.jobs.trade_off.points import Figure, Point
from fairveil.privacy.risk import highest_risk

WIDTH, HEIGHT = 900, 360
LEFT, RIGHT, TOP, BOTTOM = 70, WIDTH - 24, 30, HEIGHT - 50
_APART = 29


class Mark(NamedTuple):
    """A point lies at `x` and `y`. Its numbered badge makes way for those before it."""

    number: int
    point: Point
    x: float
    y: float
    badge: tuple[float, float]


@dataclass(frozen=True)
class Chart:
    marks: list[Mark]
    across: list[tuple[float, str]]
    up: list[tuple[float, str]]
    threshold: float
    usefulness: str


def chart_of(points: Sequence[Point], threshold: float) -> Chart | None:
    """None, while no point has both a risk and a usefulness."""
    of_model = any(one.skill for one in points)
    placed: list[tuple[int, Point, Figure, Figure]] = [
        (number, one, one.risk, use)
        for number, one in enumerate(points, 1)
        if one.risk and (use := one.skill if of_model else one.score)
    ]
    if not placed:
        return None
    uses, (title, _, style) = [use.value for *_, use in placed], placed[0][3]
    room = max(0.1 * (max(uses) - min(uses)), 0.01 if of_model else 5)
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values
    xs = list(ticks(0, max(1.3 * threshold, 0.02, *(1.05 * risk.value for *_, risk, _ in placed))))
    ys = list(ticks(min(uses) - room, min(max(uses) + room, 1 if of_model else 1000)))

    def x(value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * value / xs[-1], 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - ys[0]) / (ys[-1] - ys[0]), 1)

    marks: list[Mark] = []
    for number, point, risk, use in placed:
        spot = x(risk.value), y(use.value)
        marks.append(Mark(number, point, *spot, _free(spot, [one.badge for one in marks])))
    across, up = [(x(v), f"{100 * v:g}%") for v in xs], [(y(v), style(v)) for v in ys]
    return Chart(marks, across, up, x(highest_risk(threshold)), title)


def _free(spot: tuple[float, float], taken: Sequence[tuple[float, float]]) -> tuple[float, float]:
    rings = ((far * _APART, turn * math.pi / 4) for far in range(5) for turn in range(8))
    places = (
        (round(spot[0] + far * math.sin(turn), 1), round(spot[1] - far * math.cos(turn), 1))
        for far, turn in rings
    )
    inside = (one for one in places if LEFT <= one[0] <= RIGHT and TOP <= one[1] <= BOTTOM)
    return next(
        (one for one in inside if all(math.dist(one, t) >= _APART - 1 for t in taken)), spot
    )
