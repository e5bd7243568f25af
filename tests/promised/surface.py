"""Lists what users can rely on, a line each. To add to the promises, run this file."""

import dataclasses
import inspect
import typing
from pathlib import Path

import typer

import fairveil
from fairveil import cli
from fairveil.evaluation.limits import METRICS
from fairveil.pipeline.registry import METHODS, method_class, options_of
from fairveil.report.report import _FORMS

PROMISED = Path(__file__).with_name("surface.txt")
MODULES = (fairveil, fairveil.privacy, fairveil.fairness, fairveil.search, fairveil.datasets)


def _default(parameter):
    return "" if parameter.default is parameter.empty else f" = {parameter.default!r}"


def library():
    for module in MODULES:
        for name in module.__all__:
            thing, title = getattr(module, name), f"{module.__name__}.{name}"
            yield title
            if thing is fairveil.Plan or (inspect.isclass(thing) and issubclass(thing, Exception)):
                continue
            for place, one in enumerate(inspect.signature(thing).parameters.values()):
                position = f" at {place}" * (one.kind is one.POSITIONAL_OR_KEYWORD)
                yield f"{title}: {one.name}{position}{_default(one)}"


def commands():
    for name, command in typer.main.get_command(cli.app).commands.items():
        for option in command.params:
            yield from (f"fairveil {name} {flag}" for flag in option.opts + option.secondary_opts)


def plans():
    schema = fairveil.Plan.model_json_schema()
    for section, about in {"Plan": schema, **schema["$defs"]}.items():
        yield from (f"plan {section}: {key}" for key in about.get("properties", ()))
    for side, names in METHODS.items():
        for name in names:
            method = method_class(
                side, fairveil.Plan.from_dict({"columns": {}, side: {"method": name}})
            )
            yield from (f"plan {name}: {o.name}{_default(o)}" for o in options_of(method).values())
    yield from (f"plan limits: {name}" for name in METRICS)


def _records(hint):
    if dataclasses.is_dataclass(hint):
        yield hint
    for inner in typing.get_args(hint):
        yield from _records(inner)


def reports():
    """A record's fields are its JSON keys. Each record is listed where it is first met."""
    waiting, seen = [(form.kind, record) for record, form in _FORMS.items()], set()
    for path, record in waiting:
        if record not in seen:
            seen.add(record)
            for key, hint in typing.get_type_hints(record).items():
                yield f"report {path}.{key}"
                waiting += [(f"{path}.{key}", inner) for inner in _records(hint)]


def offered():
    return {*library(), *commands(), *plans(), *reports()}


if __name__ == "__main__":
    kept = PROMISED.read_text("utf-8").splitlines() if PROMISED.exists() else []
    PROMISED.write_text("\n".join(sorted({*kept, *offered()})) + "\n", "utf-8")
