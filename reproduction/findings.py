"""A published figure or claim beside ours."""

from dataclasses import dataclass, field

import numpy as np

REPRODUCED, NOT_REPRODUCED, NOT_TESTABLE = "reproduced", "not reproduced", "not testable here"


@dataclass(frozen=True)
class Finding:
    """`holds` comes from the measurements by a stated rule; None where they cannot tell."""

    claim: str
    published: str
    ours: str
    holds: bool | None
    why: str = ""

    def __post_init__(self):
        if not self.holds and not self.why:
            object.__setattr__(self, "why", "The cause is not known.")

    @property
    def verdict(self):
        if self.holds is None:
            return NOT_TESTABLE
        return REPRODUCED if self.holds else NOT_REPRODUCED


@dataclass(frozen=True)
class Section:
    """`method` says what was run and what counts as reproduced. `figures` has its header first."""

    title: str
    method: str
    findings: list[Finding]
    figures: list[list[str]] = field(default_factory=list)


def spread(values, digits=2):
    """Mean ± standard deviation over the runs that gave a figure."""
    values = np.asarray(values, dtype=float)
    defined = values[np.isfinite(values)]
    if not len(defined):
        return "undefined"
    text = f"{defined.mean():.{digits}f}"
    if len(defined) > 1:
        text += f" ± {defined.std(ddof=1):.{digits}f}"
    if len(defined) < len(values):
        text += f" ({len(defined)} of {len(values)} runs)"
    return text.replace("-", "−")
