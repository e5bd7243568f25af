"""What every section of a plan has in common."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    # Strict, so that `k = "10"` or `k = true` is an error and not a guess.
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)
