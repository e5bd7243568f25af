"""A differentially private table, drawn from privately chosen marginals."""

from typing import TYPE_CHECKING

from fairveil.lazy import exports

if TYPE_CHECKING:
    from fairveil.privacy.synthetic.estimator import Synthetic

__all__ = ["Synthetic"]
__getattr__, __dir__ = exports(__name__, {"Synthetic": "estimator"})
