"""De-identification methods."""

from typing import TYPE_CHECKING

from fairveil.lazy import exports

if TYPE_CHECKING:
    from fairveil.privacy.anatomy import Anatomy
    from fairveil.privacy.bands import Bands
    from fairveil.privacy.microaggregation import Microaggregation
    from fairveil.privacy.mondrian import Mondrian
    from fairveil.privacy.naive_bayes import PrivateNaiveBayes
    from fairveil.privacy.synthetic import Synthetic

__all__ = ["Anatomy", "Bands", "Microaggregation", "Mondrian", "PrivateNaiveBayes", "Synthetic"]
__getattr__, __dir__ = exports(
    __name__, {name: name.lower() for name in __all__} | {"PrivateNaiveBayes": "naive_bayes"}
)
