"""Turns a validation failure into one sentence that names the key and the fix."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from fairveil.errors import suggest


def explain(error: ValidationError, root: type[BaseModel]) -> str:
    problems = error.errors()
    # A later format has keys that this one lacks, and those are not mistakes.
    stated = next((p["input"] for p in problems if p["loc"] == ("format",)), None)
    if isinstance(stated, int | float) and stated > 1:
        return f"format = {stated} needs a newer fairveil: this one reads format 1. Upgrade it."
    # A misspelt key also shows as a missing one, and the misspelling is the cause.
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    path, keys = _locate(root, problem["loc"])
    where = f"[{path[0]}] {'.'.join(path[1:])}".strip() if path else "the plan"
    if problem["type"] == "extra_forbidden":
        return f"{where} is not a known key. {suggest(path[-1], keys)}"
    if problem["type"] == "missing":
        return f"{where} is required{', though it may be empty' * (path == ('columns',))}."
    if path[:1] == ("limits",) and len(path) > 1 and problem["type"] != "value_error":
        return f"{where} should be [lowest, highest], such as [0.8, 1.25] or [0.8, inf]."
    if problem["type"] == "model_type":
        return f"{where} should be a table of keys, such as {{}}."
    reasons = dict.fromkeys(
        reason(p["msg"]) for p in problems if _locate(root, p["loc"])[0] == path
    )
    return f"{where}: {', or '.join(reasons)}."


def reason(message: str) -> str:
    return message.removeprefix("Value error, ").replace("Input should", "should")


def _locate(root: type[BaseModel], loc: tuple[Any, ...]) -> tuple[tuple[str, ...], list[str]]:
    """The keys that lead to the problem, less pydantic's union tags, and the last one's peers."""
    path: list[str] = []
    model: type[BaseModel] | None = root
    keys: list[str] = []
    in_mapping = False
    for part in loc:
        if in_mapping:
            in_mapping = False
        elif model is None:
            break
        else:
            keys = list(model.model_fields)
            field = model.model_fields.get(part)
            annotation = field.annotation if field else None
            in_mapping = getattr(annotation, "__origin__", None) is dict
            model = next(_models_in(annotation), None)
        path.append(str(part))
    return tuple(path), keys


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
