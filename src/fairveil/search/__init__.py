"""Searches for the most useful weights, or the most useful plan, that meet a user's limits."""

from typing import TYPE_CHECKING

from fairveil.lazy import exports

if TYPE_CHECKING:
    from fairveil.search.mitiband import Mitiband

__all__ = ["Mitiband"]
__getattr__, __dir__ = exports(__name__, {"Mitiband": "mitiband"})
