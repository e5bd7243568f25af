"""The recipient's README. It is written from the public record, so it can leak nothing else."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from fairveil.report import methods
from fairveil.report.code_sample import sample
from fairveil.report.formats import counted, listed, printable
from fairveil.report.methods import having, method_of
from fairveil.report.terms import ROLES
from fairveil.results import PublicRecord
from fairveil.table.kinds import spell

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
notation is written as a set of one."""
_FORMULAS = (
    "In a CSV file, text that a spreadsheet would run as a formula has a leading `'`, which "
    "`fairveil.read_table` removes."
)
_OF_PARTS = ". It is that of the parts’ hexadecimal hashes, joined in the order of their names."
_EXACT = ("microaggregation", "anatomy", "synthetic")


def readme(public: PublicRecord) -> str:
    parts = [
        "# Released table",
        f"{_code(public.file)} has {counted(public.rows, 'row')}, in random order. It was prepared "
        f"with fairveil {public.version}, and `datapackage.json` describes it for programs.",
        f"SHA-256: `{public.sha256}`" + _OF_PARTS * public.in_parts,
        *_columns(public),
        *_two_tables(public),
        *_untrue(public),
        *[_NOTATION] * (method_of(public.privacy) not in _EXACT),
        _FORMULAS,
        *_safe_harbor(public),
        *_guarantee(public),
        *_fairness(public),
        "## Load and train" if public.target else "## Load and encode",
        "Install fairveil from its source, which the sender can point you to, and run this inside "
        "this folder. `CellEncoder` turns a range into its midpoint, and a set into equal shares "
        "of its values.",
        f"```python\n{sample(public)}\n```",
        *_further(public),
    ]
    return "\n\n".join(parts) + "\n"


def _further(public: PublicRecord) -> Iterator[str]:
    if public.target:
        yield (
            "To score new people, give the model their exact values in the same columns, spelled "
            "as they are here. To judge it, hold rows out: these predictions are of its own "
            "training rows."
        )
    if public.counted == "people" and method_of(public.privacy) != "synthetic":
        yield "A person may have several rows, so a random split can put them on both sides."
    if public.file.endswith(".csv"):
        yield (
            "With pandas alone, read the file with `dtype=str, keep_default_na=False`, so that "
            "codes and words such as `None` stay as written, and then convert the numbers."
        )


def _code(text: object) -> str:
    """Users' text as a Markdown code span, whatever backticks it holds."""
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if not text or text != text.strip("` ") else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _names(names: Iterable[object]) -> str:
    return listed([_code(name) for name in names])


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _columns(public: PublicRecord) -> Iterator[str]:
    yield "## Columns"
    lines = ["| Column | Type | Role | Treatment |", "|---|---|---|---|"]
    for column in public.columns:
        name = _code(column.name).replace("|", r"\|")
        role = ROLES[column.role] + ", protected" * (column.name in public.protected)
        treatment = "added" if column.role in ("weight", "class") else column.treatment
        lines.append(f"| {name} | {column.type} | {role} | {treatment} |")
    yield "\n".join(lines)
    if target := public.target:
        favorable = f"at least {spell(target.get('at_least'))}"
        if target.get("favorable"):
            favorable = " or ".join(_code(spell(value)) for value in target["favorable"])
        yield f"The outcome is {_code(target['column'])}. It is favorable when it is {favorable}."


def _two_tables(public: PublicRecord) -> Iterator[str]:
    if not public.sensitive_file:
        return
    names = _names(column.name for column in methods.separated(public))
    yield "## The two tables"
    yield (
        f"{_code(public.sensitive_file)} holds {names}, which {_code(public.file)} does not. The "
        "two share only the column `class`. **Never match them by position**: a row could have any "
        "of its class’s sensitive rows. To count, join on `class` and give each pair a share of "
        "one over the class’s rows, as the code below does. Counts within one table are exact, "
        "and relations across the two are blurred."
    )
    yield f"SHA-256 of the second table: `{public.sensitive_sha256}`"


def _untrue(public: PublicRecord) -> Iterator[str]:
    def treated(*treatments: str) -> list[str]:
        return [column.name for column in public.columns if column.treatment in treatments]

    latent, sanitized = treated("latent"), treated("sanitized", "sanitized and generalized")
    averaged = having(public, "quasi") * (method_of(public.privacy) == "microaggregation")
    if latent or sanitized or averaged:
        yield "## Columns that are not true of individuals"
    if averaged:
        yield (
            f"Each cell of {_names(averaged)} is its class’s mean or commonest value. **It looks "
            "exact, but is not a fact about a person.** These columns vary less than the real "
            "ones, and rare values may be gone."
        )
    if latent:
        yield (
            f"{_names(latent)} are latent: a network computed them from columns that are not in "
            "this table, and they have no meaning or unit. A model trained on them needs new rows "
            "encoded by the same network, which is not part of this release."
        )
    if sanitized:
        yield (
            f"Values of {_names(sanitized)} were changed to hide the protected group, and nothing "
            "marks which. **Do not read any of them as a fact about a person**, and decide nothing "
            "about anyone from their row. Counts and relations that involve these columns may "
            "differ from those of the real people. The outcome was not changed."
        )


def _safe_harbor(public: PublicRecord) -> Iterator[str]:
    clauses = methods.harbor_clauses(public.safe_harbor, [c.name for c in public.columns])
    if clauses:
        yield "## Safe Harbor"
        yield "These clauses of HIPAA’s Safe Harbor method were applied before any other step."
        yield _bullets(f"{effect}: {_names(names)}." for effect, names in clauses.items())
        yield f"A pooled cell reads like `90+` or `1930 or earlier`. {methods.HARBOR_ENDS}"


def _guarantee(public: PublicRecord) -> Iterator[str]:
    yield "## The guarantee, and where it ends"
    method = method_of(public.privacy)
    if method == "none":
        yield (
            "**No privacy method was applied.** People may be recognized in this table. Handle "
            "it as you would the original."
        )
        return
    if method == "synthetic":
        yield from _synthetic(public)
        return
    unit = ", counting people and not rows" * (public.counted == "people")
    alike = f"whose cells are the same in {_names(having(public, 'quasi'))}"
    yield (
        f"The table was de-identified with the method {_code(method)}. A *class* is the rows "
        f"{'with one number in `class`' if method == 'anatomy' else alike}. What was written was "
        f"checked for the following{unit}."
    )
    yield _bullets(_promises(public))
    yield "It does not cover the following."
    yield _bullets(_ends(public))
    if method in ("bands", "anatomy"):
        yield "Rows that fit no class may have been left out, so rare people may be missing."
    yield "Treat the table as data about people, and do not try to identify anyone in it."


def _synthetic(public: PublicRecord) -> Iterator[str]:
    yield (
        "**No row is a person.** Every row was drawn at random from a model of the real table, "
        "and one that resembles somebody is no record of them."
    )
    yield methods.synthetic_promise(public.privacy, public.counted == "people")
    yield "Keep the following in mind."
    yield _bullets(
        [
            "Counts are noisy, those of small groups most of all. Only some relations between "
            "columns are kept, so confirm a finding on real data.",
            "Patterns of the whole population show, and can tell something of a person.",
            "Another release about the same people spends more ε.",
            "The columns’ possible values and bounds were taken as public.",
        ]
    )


def _ends(public: PublicRecord) -> Iterator[str]:
    privacy = public.privacy
    if codes := having(public, "person"):
        yield (
            f"**{methods.LINKED_ENDS}.** {_code(codes[0])} is random, but the same on all of a "
            "person’s rows, and their series of rows may be theirs alone."
        )
    if public.sensitive_file:
        yield (
            f"**{methods.ANATOMY_ENDS}** The quasi-identifiers are exact, so a row may be unique, "
            "and its cells may make one of those values far the likeliest."
        )
    elif outside := having(public, "keep", "target", "sensitive"):
        yield (
            f"Rows of a class can differ in {_names(outside)}. Someone who knows a person’s "
            "values there may find their row."
        )
    if not (privacy.get("l", 1) > 1 or "t" in privacy):
        yield "A whole class may share one value of another column, which then shows."
    yield "Another release about the same people can be intersected with this one."
    yield "Outside knowledge can rule rows out, and so narrow a class."
    if methods.is_tight(privacy):
        yield "A range or set is as tight as its class allows, so its ends and members occur in it."


def _promises(public: PublicRecord) -> Iterator[str]:
    k, l, c, t = (public.privacy.get(name) for name in "klct")
    sensitive = _names(having(public, "sensitive"))
    if k is not None:
        least = counted(k, "person", "people") if public.counted == "people" else counted(k, "row")
        yield f"**k = {k}.** Every class has at least {least}."
    if l is not None:
        yield f"**l = {l}.** Every class has {l} or more distinct values of {sensitive}."
    if public.sensitive_file:
        yield f"No value is on more than 1/{l} of a class’s rows."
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
    method, weight = method_of(public.fairness), having(public, "weight")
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
