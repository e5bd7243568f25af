"""The recipient's README. It is written from the public record, so it can leak nothing else."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from textwrap import dedent

from fairveil.report.formats import counted, listed, printable
from fairveil.report.terms import ROLES, UNTRUE
from fairveil.report.verdict import method_of
from fairveil.results import PublicRecord
from fairveil.table.kinds import NUMBER, spell

_NOTATION = r"""## How to read a cell

| Cell | Meaning |
|---|---|
| `39`, `Private` | exactly this value |
| `[30..39]` | a number or ISO date in this range, both ends included |
| `{Divorced\|Widowed}` | one of these values |
| a label | one of the values that `datapackage.json` lists for the label |
| `*` | anything, or missing |
| `[30..39]?` | a range or set that ends in `?` may also be missing |
| (empty) | missing |

Inside a set, `\` stands before a literal `|`, `}` or `\`. A plain value that would read as
notation is written as a set of one. In a CSV file, text that a spreadsheet would run as a formula
has a leading `'`, which `fairveil.read_table` removes."""


def readme(public: PublicRecord) -> str:
    parts = [
        "# Released table",
        f"{_code(public.file)} has {counted(public.rows, 'row')}, in random order. It was prepared "
        f"with fairveil {public.version}, and `datapackage.json` describes it for programs.",
        f"SHA-256: `{public.sha256}`",
        *_columns(public),
        *_untrue(public),
        _NOTATION,
        *_guarantee(public),
        *_fairness(public),
        "## Load and train" if public.target else "## Load and encode",
        "Install fairveil from its source, which the sender can point you to, and run this inside "
        "this folder. `CellEncoder` turns a range into its midpoint, and a set into equal shares "
        "of its values.",
        f"```python\n{_sample(public)}\n```",
    ]
    return "\n\n".join(parts) + "\n"


def _code(text: object) -> str:
    """Users' text as a Markdown code span, whatever backticks it holds."""
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if not text or text != text.strip("` ") else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _names(names: Iterable[object]) -> str:
    return listed([_code(name) for name in names])


def _having(public: PublicRecord, *roles: str) -> list[str]:
    return [column.name for column in public.columns if column.role in roles]


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _columns(public: PublicRecord) -> Iterator[str]:
    yield "## Columns"
    lines = ["| Column | Type | Role | Treatment |", "|---|---|---|---|"]
    for column in public.columns:
        name = _code(column.name).replace("|", r"\|")
        role = ROLES[column.role] + ", protected" * (column.name in public.protected)
        treatment = "added" if column.role == "weight" else column.treatment
        lines.append(f"| {name} | {column.type} | {role} | {treatment} |")
    yield "\n".join(lines)
    if target := public.target:
        favorable = f"at least {spell(target.get('at_least'))}"
        if target.get("favorable"):
            favorable = " or ".join(_code(spell(value)) for value in target["favorable"])
        yield f"The outcome is {_code(target['column'])}. It is favorable when it is {favorable}."


def _untrue(public: PublicRecord) -> Iterator[str]:
    untrue = [column for column in public.columns if column.treatment in UNTRUE]
    if not untrue:
        return
    names = _names(column.name for column in untrue)
    yield "## Columns that are not true of individuals"
    if untrue[0].treatment == "latent":
        yield (
            f"{names} are latent: a network computed them from columns that are not in this table, "
            "and they have no meaning or unit. A model trained on them needs new rows encoded by "
            "the same network, which is not part of this release."
        )
        return
    yield (
        f"Values of {names} were changed to hide the protected group, and nothing marks which. "
        "**Do not read any of them as a fact about a person**, and decide nothing about anyone "
        "from their row. Counts and relations that involve these columns may differ from those "
        "of the real people. The outcome was not changed."
    )


def _guarantee(public: PublicRecord) -> Iterator[str]:
    yield "## The guarantee, and where it ends"
    privacy, quasi = public.privacy, _having(public, "quasi")
    if method_of(privacy) == "none":
        yield (
            "**No privacy method was applied.** People may be recognized in this table. Handle "
            "it as you would the original."
        )
        return
    yield (
        f"The table was de-identified with the method {_code(method_of(privacy))}. A *class* is "
        f"the rows whose cells are the same in {_names(quasi)}. The written file was checked for "
        "the following."
    )
    yield _bullets(_promises(public))
    outside = _having(public, "keep", "target", "sensitive")
    ends = [
        "Another release about the same people can be intersected with this one.",
        "Outside knowledge can rule rows out, and so narrow a class.",
        "A range or set is as tight as its class allows, so its ends and members occur in it.",
    ]
    if not (privacy.get("l", 1) > 1 or "t" in privacy):
        ends.insert(0, "A whole class may share one value of another column, which then shows.")
    if outside:
        ends.insert(
            0,
            f"Nothing was generalized in {_names(outside)}. Someone who knows a person’s values "
            "there may find their row.",
        )
    yield "It does not cover the following."
    yield _bullets(ends)
    yield "Treat the table as data about people, and do not try to identify anyone in it."


def _promises(public: PublicRecord) -> Iterator[str]:
    k, l, c, t = (public.privacy.get(name) for name in "klct")
    sensitive = _names(_having(public, "sensitive"))
    if k is not None:
        yield f"**k = {k}.** Every class has at least {counted(k, 'row')}."
    if l is not None:
        yield f"**l = {l}.** Every class has {l} or more distinct values of {sensitive}."
    if c is not None:
        yield (
            f"**c = {spell(c)}.** In every class, the commonest of those values has fewer than c "
            "times the rows of the l-th commonest and all rarer ones together."
        )
    if t is not None:
        yield (
            f"**t = {spell(t)}.** In every class, the distribution of {sensitive} is within this "
            "earth mover’s distance of the whole table’s."
        )


def _fairness(public: PublicRecord) -> Iterator[str]:
    method, weight = method_of(public.fairness), _having(public, "weight")
    groups = f"the groups of {_names(public.protected)}" if public.protected else "groups"
    yield "## Weights" if weight else "## Fairness"
    if weight and method == "mitiband":
        yield (
            f"The column {_code(weight[0])} holds a weight for each outcome in each of {groups}. "
            "A search chose them for the accuracy and fairness of a model trained with them "
            "(Mitiband, after Chester, 2021). They need not even out the outcomes in the table "
            "itself, and may lean further the other way."
        )
        if (threshold := public.fairness.get("threshold")) is not None:
            yield (
                f"**Decide at the threshold {spell(threshold)}**: predict the favorable outcome "
                "where your model gives it at least this probability. The weights were made for "
                "that threshold. At another, or with another kind of model, the gap between "
                "groups can return or reverse."
            )
    elif weight:
        yield (
            f"The column {_code(weight[0])} evens out the rate of the favorable outcome among "
            f"{groups} (reweighing, after Kamiran and Calders, 2012). A row whose group has its "
            "outcome less often than the whole table does counts for more than 1."
        )
    if weight:
        yield _bullets(
            [
                "Pass it as the sample weight when you train. Without it, the bias is back.",
                "Never use it as a feature: it gives away the outcome.",
                "Leave it out when you count or describe people, and when you test a model. It is "
                "not a survey weight.",
            ]
        )
    elif method == "none":
        yield "No bias mitigation was applied. A model can learn any disparity in the outcomes."
    elif method == "resample":
        yield (
            f"Rows were dropped at random to even out the rate of the favorable outcome among "
            f"{groups}. Train on the table as it is. Its counts and rates no longer describe the "
            "people it came from."
        )
    else:
        yield f"Bias among {groups} was mitigated with the method {_code(method)}."
    if public.fairness.get("strength", 1) < 1 and method != "none":
        yield f"The strength was {spell(public.fairness['strength'])} of 1, so a gap remains."
    yield "Nothing here makes a model fair by itself. Measure yours on the people it will serve."


def _sample(public: PublicRecord) -> str:
    """Users' text enters the code only through `repr`."""
    weight, target = _having(public, "weight"), public.target
    load = f"table = fairveil.read_table({public.file!r})"
    encoder = "fairveil.CellEncoder(package='datapackage.json')"
    if not target or len(public.columns) == 1 + len(weight):
        return f"import fairveil\n\n{load}\nfeatures = {encoder}.fit_transform(table)"
    weights = f", classify__sample_weight=table[{weight[0]!r}]" if weight else ""
    decide = "model.predict(features)"
    if (threshold := public.fairness.get("threshold")) is not None:
        decide = f"model.predict_proba(features)[:, 1] >= {float(threshold)!r}"
    return dedent(f"""\
        import fairveil
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import Pipeline
        from sklearn.preprocessing import StandardScaler

        {load}
        table = table.dropna(subset=[{target["column"]!r}])
        features = table.drop(columns={[target["column"], *weight]!r})
        favorable = table[{target["column"]!r}]{_favorable(public)}

        model = Pipeline([
            ('encode', {encoder}),
            ('scale', StandardScaler()),
            ('classify', LogisticRegression(max_iter=1000)),
        ])
        model.fit(features, favorable{weights})
        predictions = {decide}""")


def _favorable(public: PublicRecord) -> str:
    """The code that turns the target's column into booleans."""
    target = public.target or {}
    if not target.get("favorable"):
        return f".astype(float) >= {spell(float(target['at_least']))}"
    values = [spell(value) for value in target["favorable"]]
    numbers = [float(value) for value in values if re.fullmatch(NUMBER, value)]
    if any(c.name == target["column"] and c.type == "number" for c in public.columns):
        return f".isin({numbers!r})"
    # Codes made of digits are text in Parquet, and are read as numbers from CSV.
    return f".isin({[*values, *numbers]!r})" if numbers else f".astype(str).isin({values!r})"
