"""What every section of a plan has in common."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, model_validator


def folded(name: str) -> str:
    """A column's name, for comparing whatever its case and outer spaces."""
    return name.strip().casefold()


def lower_keys(keys: Any) -> Any:
    if not isinstance(keys, dict):
        return keys
    lowered = {}
    for key, value in keys.items():
        name = key.strip().lower() if isinstance(key, str) else key
        if name in lowered:
            raise ValueError(f"{name!r} is given twice, in two spellings; keep one")
        lowered[name] = value
    return lowered


class Section(BaseModel):
    # Strict, so that `k = "10"` or `k = true` is an error and not a guess.
    # A section's validator is built when first needed, and most are needed only inside the plan's.
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, keys: Any) -> Any:
        """`K = 10.0` can only mean `k = 10`."""
        if not isinstance(keys, dict):
            return keys
        keys = lower_keys(keys)
        for name, field in cls.model_fields.items():
            kinds, value = get_args(field.annotation) or (field.annotation,), keys.get(name)
            whole = isinstance(value, float) and value.is_integer()
            if whole and int in kinds and float not in kinds:
                keys[name] = int(keys[name])
        return keys

    def _conflicts(self) -> Iterator[str]:
        """What is wrong between keys that are each sound. A plan asks this of all its sections."""
        yield from ()
