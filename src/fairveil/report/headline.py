"""What any report says first."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Banner:
    tone: Literal["passed", "neutral", "caution", "failed"]
    title: str
    findings: list[str]
    cautions: list[str]
