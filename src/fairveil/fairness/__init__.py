"""Bias mitigation methods."""

from typing import TYPE_CHECKING

from fairveil.lazy import exports

if TYPE_CHECKING:
    from fairveil.fairness.resampling import Resampling
    from fairveil.fairness.reweighing import Reweighing

__all__ = ["Resampling", "Reweighing"]
__getattr__ = exports(__name__, {"Resampling": "resampling", "Reweighing": "reweighing"})
