"""De-identification methods."""

from typing import TYPE_CHECKING

from fairveil.lazy import exports

if TYPE_CHECKING:
    from fairveil.privacy.mondrian import Mondrian
    from fairveil.privacy.naive_bayes import PrivateNaiveBayes

__all__ = ["Mondrian", "PrivateNaiveBayes"]
__getattr__ = exports(__name__, {"Mondrian": "mondrian", "PrivateNaiveBayes": "naive_bayes"})
