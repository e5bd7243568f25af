"""The code in the recipient's README. Users' text enters it only through `repr`.

It imports nothing of ours, and so repeats what `CellEncoder` does. A test holds the two equal.
"""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import fill

from fairveil.models.classifiers import STRETCH
from fairveil.models.naive_bayes import INDICATOR_FLOOR, NUMBER_FLOOR
from fairveil.privacy.harbor.zip_codes import SMALL_ZIPS
from fairveil.privacy.roles.identifier_kinds import POOLED_AGE
from fairveil.report.treatments import coarsening_lines, counting_lines
from fairveil.report.wording import having, separated
from fairveil.results import PublicRecord
from fairveil.table.kinds import spell

_BALANCED = "outcome.mean()  # weighs errors on the two outcomes equally, however rare one is"
# For each estimator that a plan can name: the module, and the model of classes and of a number.
_MODELS = {
    "logistic": ("linear_model", "LogisticRegression(max_iter=1000)", "Ridge()"),
    "naive_bayes": ("naive_bayes", "GaussianNB(var_smoothing=0)", ""),
    "boosting": (
        "ensemble",
        "HistGradientBoostingClassifier(random_state=0)",
        "HistGradientBoostingRegressor(random_state=0)",
    ),
    "forest": (
        "ensemble",
        "RandomForestClassifier(min_samples_leaf=5, random_state=0)",
        "RandomForestRegressor(min_samples_leaf=5, max_features=1 / 3, random_state=0)",
    ),
}
_FIT = "model.fit(features(table, exact=False), outcome{weights})"
_FOREST = f"""X = features(table, exact=False)
# Trees never cut between values under 1e-7 apart, so they are grown on stretched columns.
stretch = 2.0 ** ({STRETCH} - np.frexp(abs(X).max(axis=0))[1]).clip(0)
model.fit(X * stretch, outcome{{weights}})
for tree in (one.tree_ for one in model):
    tree.threshold[:] /= stretch[tree.feature.clip(0)]"""
_NAIVE_BAYES = f"""X = features(table, exact=False)
model.fit(X, outcome{{weights}})
# Each column gets its own floor under the variance, so that no column's unit matters.
low, high = X.min(axis=0), X.max(axis=0)
flags = ((X == low) | (X == high)).all(axis=0)
floor = np.where(flags, {INDICATOR_FLOOR} * (high - low) ** 2, {NUMBER_FLOOR} * X.var(axis=0))
indicators = [
    at > 0 or about[name]['type'] == 'category'
    for name, encode in zip(inputs, encoders)
    for at in range(encode(table[:1], False).shape[1])
]
floor[indicators] = {INDICATOR_FLOOR}
model.var_ += np.where(floor > 0, floor, 1)"""
_FITS = {"forest": _FOREST, "naive_bayes": _NAIVE_BAYES}
_IMPORTS = """import json, re, unicodedata, warnings
from collections import Counter
from datetime import datetime, timedelta

import numpy as np
import pandas as pd"""
_READ = """with open('datapackage.json', encoding='utf-8') as file:
    files = {one['path']: one['schema']['fields'] for one in json.load(file)['resources']}
fields = [field['fairveil'] for one in files.values() for field in one]
about = {field['name']: field for field in reversed(fields)}  # the main table's, of a shared name

def read(path):
    '''Every cell as text, so that codes and words such as None stay as written.'''
    names = [field['fairveil']['name'] for field in files[path]]"""
_CSV = r"""
    cells = pd.read_csv(path, header=0, names=names, dtype=str, keep_default_na=False)
    return cells.replace(r"^'('*[-=+@\t\r])", r'\1', regex=True)"""
_PARQUET = """
    cells = pd.read_parquet(path).set_axis(names, axis='columns')
    return cells.astype(object).where(cells.notna(), '').astype(str)"""
_ENCODE = r"""def members(cell, name):
    '''What a cell allows: its values or its range's ends, with '' for missing. Nothing for *.'''
    if cell == '*':
        return []
    if cell in about[name]['labels']:
        return about[name]['labels'][cell]
    if found := re.fullmatch(r'\{((?:[^\\}]|\\.)+)\}(\??)', cell, re.S):
        listed = re.findall(r'(?:[^\\|]|\\.)+', found[1], re.S)
        return [re.sub(r'(?s)\\(.)', r'\1', one) for one in listed] + [''] * len(found[2])
    found = re.fullmatch(r'\[(.+)\.\.(.+)\](\??)', cell)
    if found and about[name]['type'] != 'category':
        return [found[1], found[2]] + [''] * len(found[3])
    return [cell]

def plain(text):
    '''One spelling for each category: ' Male' is 'male', and '1.0' is '1'.'''
    text = unicodedata.normalize('NFC', text).strip().casefold()
    return re.sub(r'^([-+]?[0-9]+)\.0+$', r'\1', text)

def number(text, name):
    if about[name]['type'] == 'number':
        return float(text)
    moment = datetime.fromisoformat(text).replace(tzinfo=None)
    return (moment - datetime(1970, 1, 1)) / timedelta(days=1)

def each(rows, name, convert, exact=False):
    '''Convert each row's values in a column, once for each distinct cell.'''
    codes, cells = pd.factorize(rows[name], use_na_sentinel=False)
    texts = ['' if pd.isna(cell) else str(cell) for cell in cells]
    return np.array([convert([t] if exact else members(t, name)) for t in texts], float)[codes]

def numbers(name):
    '''A range's midpoint, or else the median; and how far the value is missing, if it ever is.'''
    def convert(values):
        if known := [number(value, name) for value in values if value]:
            return min(known) / 2 + max(known) / 2, ('' in values) / 2
        return np.nan, 1 if values else np.nan
    middle, missing = each(table, name, convert).T
    known = middle[np.isfinite(middle)]
    usual = [np.median(known) if len(known) else 0, np.nansum(missing) / len(table)]
    def encode(rows, exact):
        found = each(rows, name, convert, exact)
        return np.where(np.isfinite(found), found, usual)[:, : 1 + (usual[1] > 0)].clip(-1e30, 1e30)
    return encode

def categories(name):
    '''Equal shares of a set's values. Past the 100 commonest, values share one column.'''
    mass = Counter()
    for cell, rows in table[name].value_counts().items():
        for value in (values := members(cell, name)):
            mass[plain(value)] += rows / len(values)
    common = sorted(sorted(mass, key=lambda value: (-round(mass[value], 6), value))[:100])
    place, width = {value: n for n, value in enumerate(common)}, min(len(mass), 101)
    def convert(values):
        places = [place.get(plain(value), len(place)) for value in values] or [*range(width)]
        return np.bincount(places or [0], minlength=width + 1)[:width] / max(len(places), 1)
    def encode(rows, exact):
        if exact and each(rows, name, lambda v: plain(v[0]) not in mass, exact).mean() > 0.05:
            warnings.warn(f'Many values of {name!r} are not in the table. Check their spelling.')
        return each(rows, name, convert, exact)
    return encode"""
_PAIRS = """
# Sum `share` over the pairs that meet a condition to estimate how many rows do.
pairs = table.merge(sensitive, on='class')
share = 1 / pairs['class'].map(sensitive['class'].value_counts())"""
_FEATURES = """
encoders = [(categories if about[n]['type'] == 'category' else numbers)(n) for n in inputs]

def features(rows, exact=True):
    '''Floats for a model, from new people's exact values or from rows of the table.'''{}
    return np.hstack([encode(rows, exact) for encode in encoders])"""


def inputs_of(public: PublicRecord) -> list[str]:
    unused = [*having(public, "weight", "class", "person"), *(c.name for c in separated(public))]
    unused += having(public, "survey_weight", "household")
    unused += [public.target["column"]] if public.target else []
    unused += [name for name, one in public.treatments.items() if "pseudonym" in one.keys]
    unused += [] if public.uses_protected else public.protected
    return [column.name for column in public.columns if column.name not in unused]


def trains(public: PublicRecord) -> bool:
    return bool(public.target and inputs_of(public))


def sample(public: PublicRecord) -> str:
    imports, load = _IMPORTS, f"table = read({public.file!r})"
    if public.sensitive_file:
        load += f"\nsensitive = read({public.sensitive_file!r}){_PAIRS}"
    use = "X = features(table, exact=False)"
    if public.target and trains(public):
        load += f"\ntable = table[table[{public.target['column']!r}] != '']"
        needed, use = _training(public)
        imports += needed
    parts = [imports, _READ + (_CSV if public.file.endswith(".csv") else _PARQUET)]
    if not (inputs := inputs_of(public)):
        return "\n\n".join([*parts, load])
    treated = {name: one for name, one in public.treatments.items() if name in inputs}
    lines = (*counting_lines(treated), *_clauses(public, inputs), *coarsening_lines(treated))
    clauses = "".join(f"\n    {line}" for line in lines)
    coarsen = f"""def coarsen(rows):
    '''Coarsen exact rows as the table was coarsened. Dates are ISO dates.'''
    rows = rows.copy(){clauses}
    return rows"""
    features = _FEATURES.format("\n    rows = coarsen(rows) if exact else rows" * bool(clauses))
    parts += [_ENCODE, *[coarsen] * bool(clauses), f"{load}\ninputs = {inputs!r}{features}", use]
    return "\n\n".join(parts)


def _training(public: PublicRecord) -> tuple[str, str]:
    """Its imports, and the code that fits the plan's estimator and defines `predict`."""
    target = public.target or {}
    module, of_classes, of_number = _MODELS[public.estimator]
    model = of_number if target.get("kind") == "number" else of_classes
    imports, keyword = f"\nfrom sklearn.{module} import {model.partition('(')[0]}", "sample_weight"
    if module == "linear_model":
        imports += "\nfrom sklearn.pipeline import Pipeline"
        imports += "\nfrom sklearn.preprocessing import StandardScaler"
        model = f"Pipeline([('scale', StandardScaler()), ('learn', {model})])"
        keyword = f"learn__{keyword}"
    weights = "".join(f", {keyword}=table[{n!r}].astype(float)" for n in having(public, "weight"))
    lines = [f"outcome = table[{target['column']!r}]{_outcome(public)}"]
    if not weights and (survey := having(public, "survey_weight")):
        lines.append(f"survey = table[{survey[0]!r}].astype(float)")
        weights = f", {keyword}=survey / survey.mean()"
    lines += [
        f"model = {model}",
        _FITS.get(public.estimator, _FIT).format(weights=weights),
    ]
    decide = "model.predict(features(rows))"
    if not target.get("kind"):
        # Searched weights are made for one threshold. Else it is the one that the report aimed at.
        chosen = public.fairness.get("threshold", public.threshold)
        balanced = _BALANCED
        if having(public, "survey_weight"):
            name = (having(public, "weight") or having(public, "survey_weight"))[0]
            mean = f"np.average(outcome, weights=table[{name!r}].astype(float))"
            balanced = balanced.replace("outcome.mean()", mean)
        lines.append(f"threshold = {balanced if chosen == 'balanced' else float(chosen)}")
        decide = "model.predict_proba(features(rows))[:, 1] >= threshold"
    return imports, "\n".join([*lines, "", "def predict(rows):", f"    return {decide}"])


def _outcome(public: PublicRecord) -> str:
    """The code that turns the target's cells into what a model learns."""
    target = public.target or {}
    # A value can be written as a set of one, and Safe Harbor's `90+` is 90.
    value = f"members(cell, {target['column']!r})[0]"
    if target.get("kind") == "classes":
        return f".map(lambda cell: {value})"
    if target.get("favorable"):
        favorable = [spell(one) for one in target["favorable"]]
        return f".map(lambda cell: plain({value}) in map(plain, {favorable!r}))"
    numbers = f".map(lambda cell: float({value}))"
    if target.get("at_most") is not None:
        return f"{numbers} <= {spell(float(target['at_most']))}"
    if target.get("at_least") is not None:
        return f"{numbers} >= {spell(float(target['at_least']))}"
    return numbers


def _clauses(public: PublicRecord, inputs: list[str]) -> Iterator[str]:
    section = public.safe_harbor or {}
    if set(section.get("zip", ())) & set(inputs):
        listed = " ".join(section.get("small_zips", SMALL_ZIPS))
        yield from f"small = '''{fill(listed, 80)}'''.split()".splitlines()
    for name in inputs:
        column = f"rows[{name!r}]"
        text = f"{column}.astype('string')"
        if name in section.get("zip", ()):
            yield rf"prefix = {text}.str.replace(r'^(\d{{4}})\b', r'0\1', regex=True).str[:3]"
            yield f"{column} = prefix.mask(prefix.isin(small), '000')"
        elif name in section.get("dates", ()):
            yield f"{column} = pd.to_numeric({text}.str[:4])"
        elif name in section.get("birth_dates", ()):
            oldest = section["year"] - POOLED_AGE
            yield f"{column} = pd.to_numeric({text}.str[:4]).clip(lower={oldest})"
        elif name in section.get("ages", ()):
            yield f"{column} = (pd.to_numeric({column}) // 1).clip(upper={POOLED_AGE})"
