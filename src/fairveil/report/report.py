"""One record, as JSON, as a page and as a terminal summary."""

from __future__ import annotations

import dataclasses
import html
import json
import math
import os
from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from fairveil.report.terminal import Summary

FORMAT = 1


class _Form(NamedTuple):
    kind: str
    template: str
    summary: str


# Records and summaries go by name, so that one job does not import what all the others need.
_FORMS = {
    "results:ReleaseRecord": _Form("release", "release.html", "summaries:release"),
    "results:AssessRecord": _Form("assess", "assess.html", "summaries:assess"),
    "results:AttackRecord": _Form("attack", "attack.html", "summaries:attack"),
    "results:MetricsRecord": _Form("metrics", "metrics.html", "metrics_summary:summary"),
    "results:TargetMetricsRecord": _Form(
        "metrics", "target-metrics.html", "target_summary:summary"
    ),
    "results:TuneRecord": _Form("tune", "tune.html", "summaries:tune"),
    "results:VerifyRecord": _Form("verify", "verify.html", "summaries:verify"),
    "privacy.roles.records:Inspection": _Form("inspect", "inspect.html", "inspection:summary"),
}


class Report(Mapping[str, Any]):
    """What a job measured. It reads like its JSON form, and shows itself in a notebook."""

    def __init__(self, record: Any) -> None:
        if _name_of(record) not in _FORMS:
            raise TypeError(f"There is no report for a {type(record).__name__}.")
        self._record = record

    @property
    def _form(self) -> _Form:
        return _FORMS[_name_of(self._record)]

    def _entries(self) -> dict[str, Any]:
        return {"format": FORMAT, "kind": self._form.kind} | _fields(self._record)

    def __getitem__(self, key: str) -> Any:
        return plain(self._entries()[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __len__(self) -> int:
        return len(self._entries())

    def to_dict(self) -> dict[str, Any]:
        """The report as a fresh dict, of JSON's types only. A figure that is not finite is None.

        Examples
        --------
        >>> import fairveil, pandas as pd
        >>> fairveil.inspect(pd.DataFrame({"age": [31, 52]})).to_dict()["rows"]
        2
        """
        return dict(self)

    def to_json(self) -> str:
        """The report as the text of a JSON object, with the keys of `to_dict`.

        Examples
        --------
        >>> import fairveil, json, pandas as pd
        >>> json.loads(fairveil.inspect(pd.DataFrame({"age": [31, 52]})).to_json())["kind"]
        'inspect'
        """
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_html(self) -> str:
        """The report as a whole page, with no script and no need of a network.

        Examples
        --------
        >>> import fairveil, pandas as pd
        >>> fairveil.inspect(pd.DataFrame({"age": [31, 52]})).to_html()[:15]
        '<!doctype html>'
        """
        from fairveil.report.page import render

        return render(self._form.template, record=self._record)

    def _repr_html_(self) -> str:
        # Without a base, a link to a section would lead to the notebook's own address.
        page = self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe title="fairveil {self._form.kind} report" sandbox="" '
            'style="width: 100%; height: 720px; border: 0" '
            f'srcdoc="{html.escape(page)}"></iframe>'
        )

    def __rich__(self) -> Summary:
        summary: Summary = resolve_name(f"fairveil.report.{self._form.summary}")(self._record)
        return summary

    def __repr__(self) -> str:
        return str(self.__rich__())


class Reported:
    """A job's result, which shows itself as its report does."""

    report: Report

    def __repr__(self) -> str:
        return repr(self.report)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def _name_of(record: Any) -> str:
    return f"{type(record).__module__.removeprefix('fairveil.')}:{type(record).__name__}"


def _fields(record: Any) -> dict[str, Any]:
    listed = (one for one in dataclasses.fields(record) if one.metadata.get("json", True))
    return {field.name: getattr(record, field.name) for field in listed}


def plain(value: Any) -> Any:
    """A copy of `value` that strict JSON can hold."""
    if dataclasses.is_dataclass(value):
        return plain(_fields(value))
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, os.PathLike | str) else value
