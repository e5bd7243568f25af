"""The code in the recipient's README. Users' text enters it only through `repr`."""

from __future__ import annotations

import re
from textwrap import dedent

from fairveil.report.methods import having, separated
from fairveil.results import PublicRecord
from fairveil.table.kinds import NUMBER, spell

_ENCODER = "fairveil.CellEncoder(package='datapackage.json')"
_BALANCED = "favorable.mean()  # weighs errors on the two outcomes equally, however rare one is"
_IMPORTS = """import fairveil
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler"""


def sample(public: PublicRecord) -> str:
    added = having(public, "weight", "class", "person")
    apart = [column.name for column in separated(public)]
    outcome = public.target["column"] if public.target else None
    if outcome is None or all(c.name in (outcome, *added, *apart) for c in public.columns):
        return f"import fairveil\n\n{_load(public)}\nfeatures = {_ENCODER}.fit_transform(table)"
    weight = having(public, "weight")
    weighted = f", classify__sample_weight=table[{weight[0]!r}]" if weight else ""
    # Searched weights are made for one threshold. Else it is the one that the report aimed at.
    chosen = public.fairness.get("threshold", public.threshold)
    threshold = _BALANCED if chosen == "balanced" else repr(float(chosen))
    return f"{_IMPORTS}\n\n{_load(public)}\n" + dedent(f"""\
        table = table.dropna(subset=[{outcome!r}])
        features = table.drop(columns={[outcome, *added]!r})
        favorable = table[{outcome!r}]{_favorable(public)}

        model = Pipeline([
            ('encode', {_ENCODER}),
            ('scale', StandardScaler()),
            ('classify', LogisticRegression(max_iter=1000)),
        ])
        model.fit(features, favorable{weighted})
        threshold = {threshold}
        predictions = model.predict_proba(features)[:, 1] >= threshold""")


def _load(public: PublicRecord) -> str:
    load = f"table = fairveil.read_table({public.file!r})"
    if not public.sensitive_file:
        return load
    return dedent(f"""\
        {load}
        sensitive = fairveil.read_table({public.sensitive_file!r})
        # Sum `share` over the pairs that meet a condition to estimate how many rows do.
        pairs = table.merge(sensitive, on='class')
        share = 1 / pairs['class'].map(sensitive['class'].value_counts())
        """)


def _favorable(public: PublicRecord) -> str:
    """The code that turns the target's column into booleans."""
    target = public.target or {}
    if not target.get("favorable"):
        return f".astype(float) >= {spell(float(target['at_least']))}"
    values = [spell(value) for value in target["favorable"]]
    numbers = [float(value) for value in values if re.fullmatch(NUMBER, value)]
    if any(c.name == target["column"] and c.type == "number" for c in public.columns):
        return f".isin({numbers!r})"
    return f".astype(str).isin({values!r})"
