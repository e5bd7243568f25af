"""De-identification methods."""

from typing import TYPE_CHECKING

from fairveil.lazy import exports

if TYPE_CHECKING:
    from fairveil.privacy.mondrian import Mondrian

__all__ = ["Mondrian"]
__getattr__ = exports(__name__, {"Mondrian": "mondrian"})
