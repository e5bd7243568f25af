"""The recipient's README. It is written from the public record, so it can leak nothing else."""

from __future__ import annotations

from collections.abc import Iterator

from fairveil.formats import counted, listed
from fairveil.privacy.harbor.zip_codes import SMALL_ZIPS_NAME
from fairveil.report import wording
from fairveil.report.card_guarantee import guarantee, method_summary
from fairveil.report.code_sample import inputs_of, sample, trains
from fairveil.report.markdown import bullets, code, quoted
from fairveil.report.plain_values import plain_values
from fairveil.report.terms import ROLES
from fairveil.report.treatments import in_words, pram_chances
from fairveil.report.wording import having, method_of
from fairveil.results import PublicRecord, PublicTreatment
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
    "In a CSV file, text that a spreadsheet would run as a formula has a leading `'`, which the "
    "code below removes."
)
_MIDPOINTS = " It turns a range into its midpoint, and a set into equal shares of its values."
_UNFIT = {
    "generalized": "Fine distinctions in {}, whose cells may be ranges or sets.",
    "coarsened": "Fine distinctions in {}, which were made coarser.",
    "perturbed": "Exact values or extremes of {}, which were changed at random.",
    "averaged": "The spread or the extremes of {}, whose cells are a class’s mean or mode.",
    "separated": "Relating {} to one row; only its class is known.",
    "sanitized": "Describing people, or differences between groups, by {}, which were changed.",
    "sanitized and generalized": "Describing people by {}, which were changed and then blurred.",
    "relabeled": "Prevalence, or any rate or gap between groups, of {}, which was changed.",
    "latent": "Reading {} as facts about people: they are a model’s encoding.",
    "synthetic": "Findings that real data has not confirmed: {} were drawn from a model.",
}
_WIDEST_MATRIX = 12
_OF_PARTS = ". It is that of the parts’ hexadecimal hashes, joined in the order of their names."


def readme(public: PublicRecord) -> str:
    has_notation = any(
        one.methods.privacy.cells in ("exact", "range") for one in (public, *public.tables.values())
    )
    parts = [
        "# Released table",
        *_relabeled(public),
        f"{code(public.file)} has {counted(public.rows, 'row')}, in random order. It was prepared "
        f"with fairveil {public.version}, and `datapackage.json` describes it for programs.",
        f"SHA-256: `{public.sha256}`" + _OF_PARTS * public.in_parts,
        *_terms(public),
        *_unfit(public),
        "## Columns",
        *_columns(public),
        *["## Treatments"] * bool(public.treatments),
        *_treatments(public),
        *_two_tables(public),
        *_related(public),
        *_untrue(public),
        *[_NOTATION] * has_notation,
        _FORMULAS,
        *_safe_harbor(public),
        *guarantee(public),
        *_survey(public),
        *_fairness(public),
        "## Load and train" if trains(public) else "## Load and encode",
        f"Run this inside this folder. It needs only {_needs(public)}." + _MIDPOINTS * has_notation,
        f"```python\n{sample(public)}\n```",
        *_further(public),
        *plain_values(public),
    ]
    return "\n\n".join(parts) + "\n"


def _relabeled(public: PublicRecord) -> Iterator[str]:
    changed = [
        column.name
        for column in public.columns
        if column.treatment == "relabeled"
        or (column.role == "target" and column.treatment.startswith("sanitized"))
    ]
    if changed:
        yield (
            f"**Some values of {quoted(changed)} were changed for fairness, and a changed label is "
            "not true of its person.** Nothing marks which. Do not use this column to estimate "
            "prevalence, overall or in any group: it is for training a model."
        )


def _terms(public: PublicRecord) -> Iterator[str]:
    if not (terms := public.terms):
        return
    yield "## Terms of sharing"
    lines = ["This table was assessed for public release."]
    if terms["access"] == "controlled":
        lines = [
            "This table was assessed for one recipient, under an agreement. Do not publish it or "
            "pass it on: it is not safe enough for that."
        ]
    lines += [f"{key.capitalize()}: {code(terms[key])}" for key in terms if key != "access"]
    lines.append("Do not try to identify anyone in it, or link it to other data about them.")
    yield bullets(lines)


def _unfit(public: PublicRecord) -> Iterator[str]:
    yield "## What it is unfit for"
    privacy, treated = public.methods.privacy, dict[str, list[str]]()
    survey = having(public, "survey_weight")
    for column in public.columns:
        if column.name not in survey:
            treated.setdefault(column.treatment, []).append(column.name)
    lines = ["Decisions about any one person."]
    lines += [_UNFIT[how].format(quoted(names)) for how, names in treated.items() if how in _UNFIT]
    if survey:
        lines.append(f"Statements about the population that leave out {quoted(survey)}.")
    if survey and privacy.suppresses:
        lines.append("Totals of rare groups, as rows may have been left out.")
    elif public.earlier and privacy.cells != "drawn":
        lines.append("Counts, totals and changes between releases, as people may be held back.")
    elif privacy.suppresses or public.methods.fairness.stage == "resample":
        lines.append("Counts and totals, above all of rare groups, as rows may have been left out.")
    yield bullets(lines)


def _needs(public: PublicRecord) -> str:
    parquet = not public.file.endswith(".csv")
    return listed(["pandas", *["pyarrow"] * parquet, *["scikit-learn"] * trains(public)])


def _further(public: PublicRecord) -> Iterator[str]:
    if any(column.treatment == "latent" for column in public.columns):
        yield "New people’s rows need their latent columns first, which only the sender can make."
    if trains(public):
        assert public.target is not None
        anchors = (public.treatments[n].keys for n in inputs_of(public) if n in public.treatments)
        more = sorted(
            {one["days_since"] for one in anchors if "days_since" in one} - {*inputs_of(public)}
        )
        also = f", and in {quoted(more)}" if more else ""
        answer = "their outcomes" if public.target.get("kind") else "True for a favorable outcome"
        yield (
            "For new people, call `predict(rows)` with a DataFrame of their exact values in the "
            f"columns of `inputs`{also}: categories spelled as they are here, and dates in ISO "
            f"form. It returns {answer}. Judge the model on people who are not in this table."
        )
    elif inputs_of(public):
        yield "`features(rows)` encodes new people’s exact values in the same way."
    if public.counted == "people" and public.methods.privacy.cells != "drawn" and not public.tables:
        yield "A person may have several rows, so a random split can put them on both sides."


def _columns(public: PublicRecord) -> Iterator[str]:
    lines = ["| Column | Type | Role | Treatment |", "|---|---|---|---|"]
    for column in public.columns:
        name = code(column.name).replace("|", r"\|")
        role = ROLES[column.role] + ", protected" * (column.name in public.protected)
        treatment = "added" if column.role in ("weight", "class") else column.treatment
        lines.append(f"| {name} | {column.type} | {role} | {treatment} |")
    yield "\n".join(lines)
    if (target := public.target) and (kind := target.get("kind")):
        what = "a number" if kind == "number" else "one of several classes, taken in no order"
        yield f"The outcome is {code(target['column'])}. It is {what}."
    elif target:
        favorable = f"at least {spell(target.get('at_least'))}"
        if target.get("at_most") is not None:
            favorable = f"at most {spell(target['at_most'])}"
        if target.get("favorable"):
            favorable = " or ".join(code(spell(value)) for value in target["favorable"])
        yield f"The outcome is {code(target['column'])}. It is favorable when it is {favorable}."


def _treatments(public: PublicRecord) -> Iterator[str]:
    if not public.treatments:
        return
    yield "These were applied column by column, before the privacy method."
    yield bullets(f"{code(n)}: {in_words(t.keys, code)}" for n, t in public.treatments.items())
    if perturbed := wording.perturbed(public):
        yield (
            f"**No cell of {quoted(perturbed)} need be true of its person**, and nothing marks "
            "which are. The draws are secret."
        )
    for name, found in public.treatments.items():
        if "pram" in found.keys:
            yield from _pram(name, found)


def _pram(name: str, found: PublicTreatment) -> Iterator[str]:
    stays, moves = pram_chances(found)
    yield (
        f"PRAM’s matrix for {code(name)} has a row for each true value and a column for each "
        f"released one, {found.value_count:,} of each. It holds {stays:.6g} on the diagonal and "
        f"{moves:.6g} elsewhere. Missing stays missing. To estimate the true counts, multiply the "
        "released ones by its inverse."
    )
    if 0 < len(found.values) <= _WIDEST_MATRIX:
        heads = [code(value).replace("|", r"\|") for value in found.values]
        rows = [["True value", *heads], ["---"] * (len(heads) + 1)]
        rows += [[a, *(f"{stays if a == b else moves:.4g}" for b in heads)] for a in heads]
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _two_tables(public: PublicRecord) -> Iterator[str]:
    if not public.sensitive_file:
        return
    names = quoted(column.name for column in wording.separated(public))
    yield "## The two tables"
    yield (
        f"{code(public.sensitive_file)} holds {names}, which {code(public.file)} does not. The "
        "two share only the column `class`. **Never match them by position**: a row could have any "
        "of its class’s sensitive rows. To count, join on `class` and give each pair a share of "
        "one over the class’s rows, as the code below does. Counts within one table are exact, "
        "and relations across the two are blurred."
    )
    yield f"SHA-256 of the second table: `{public.sensitive_sha256}`"


def _related(public: PublicRecord) -> Iterator[str]:
    for table in public.tables.values():
        own, main = (having(one, "person")[0] for one in (table, public))
        yield f"## The related table {code(table.file)}"
        yield (
            f"It has {counted(table.rows, 'row')}, in random order. Each is an event of the person "
            f"whose {code(main)} in {code(public.file)} is its {code(own)}. A person may have none."
        )
        yield f"SHA-256: `{table.sha256}`"
        yield from (*_columns(table), *_treatments(table))
        if table.rows_per_person:
            yield f"At most {counted(table.rows_per_person, 'row')} a person were kept, at random."
        if public.events_known:
            yield (
                "Some events were left out, so that a person’s number of rows does not give them "
                "away. **That number may be too low**, above all for long histories."
            )


def _untrue(public: PublicRecord) -> Iterator[str]:
    def treated(*treatments: str) -> list[str]:
        return [column.name for column in public.columns if column.treatment in treatments]

    latent, sanitized = treated("latent"), treated("sanitized", "sanitized and generalized")
    averaged = having(public, "quasi") * (public.methods.privacy.cells == "mean")
    if latent or sanitized or averaged:
        yield "## Columns that are not true of individuals"
    if averaged:
        yield (
            f"Each cell of {quoted(averaged)} is its class’s mean or commonest value. **It looks "
            "exact, but is not a fact about a person.** These columns vary less than the real "
            "ones, and rare values may be gone."
        )
    if latent:
        yield (
            f"{quoted(latent)} are latent: a network computed them from columns that are not in "
            "this table, and they have no meaning or unit. A model trained on them needs new rows "
            "encoded by the same network, which is not part of this release."
        )
    if sanitized:
        intact = (public.target or {}).get("column") not in sanitized
        yield (
            f"Values of {quoted(sanitized)} were changed to hide the protected group, and nothing "
            "marks which. **Do not read any of them as a fact about a person**, and decide nothing "
            "about anyone from their row. Counts and relations that involve these columns may "
            "differ from those of the real people." + " The outcome was not changed." * intact
        )


def _safe_harbor(public: PublicRecord) -> Iterator[str]:
    clauses = wording.harbor_clauses(public.safe_harbor, [c.name for c in public.columns])
    if clauses:
        yield "## Safe Harbor"
        yield "These clauses of HIPAA’s Safe Harbor method were applied before any other step."
        yield bullets(f"{effect}: {quoted(names)}." for effect, names in clauses.items())
        section = public.safe_harbor or {}
        if any(column.name in section.get("zip", ()) for column in public.columns):
            small = SMALL_ZIPS_NAME
            if (own := section.get("small_zips")) is not None:
                small = f"those of the plan’s own list: {quoted(own) if own else 'none'}"
            yield f"The ZIP prefixes that read `000` are {small}."
        yield f"A pooled cell reads like `90+` or `1930 or earlier`. {wording.HARBOR_ENDS}"


def _survey(public: PublicRecord) -> Iterator[str]:
    weight, household = having(public, "survey_weight"), having(public, "household")
    if weight or household:
        yield "## The survey"
    if weight:
        yield (
            f"{quoted(weight)} is the survey weight: how many people a row stands for. Add it up "
            "for a total, and weight every share, mean and regression by it, with robust errors. "
            "It is no feature."
        )
    if weight and public.methods.privacy.stage:
        lines = [
            "Each row has the mean weight of its class, as its own could tell whose row it is. So "
            "the total of a class holds, and that of a part of one is approximate.",
            "The weights vary less than the survey’s own, and nothing marks its strata, so "
            "standard errors from this table may be too small.",
        ]
        if public.methods.privacy.suppresses:
            lines.append("The weight of any rows that were left out went to those that stay.")
        yield bullets(lines)
    if household:
        yield (
            f"{quoted(household)} is a random code that the members of a household share. It is "
            "not the survey’s own number. Its members’ rows are not independent, so do not split "
            "them between training and testing."
        )


def _fairness(public: PublicRecord) -> Iterator[str]:
    about, weight = public.methods.fairness, having(public, "weight")
    yield "## Weights" if weight else "## Fairness"
    yield from method_summary(public, about, method_of(public.fairness))
    if weight and (threshold := public.fairness.get("threshold")) is not None:
        yield (
            f"**Decide at the threshold {spell(threshold)}**: predict the favorable outcome "
            "where your model gives it at least this probability. The weights were made for "
            "that threshold. At another, or with another kind of model, the gap between "
            "groups can return or reverse."
        )
    if about.stage == "relabel":
        yield (
            f"**Decide at the threshold {spell(public.threshold)}**, which the labels were made "
            "for. At another, the gap between groups can return or reverse."
        )
    if weight:
        yield bullets(
            [
                "Pass it as the sample weight when you train. Without it, the bias is back.",
                *(
                    f"It already includes {code(name)}, so do not multiply the two."
                    for name in having(public, "survey_weight")
                ),
                "Never use it as a feature: it gives away the outcome.",
                "Leave it out when you count or describe people, and when you test a model. It is "
                "not a survey weight.",
            ]
        )
    elif about.stage is None:
        yield "No bias mitigation was applied. A model can learn any disparity in the outcomes."
    if public.fairness.get("strength", 1) < 1 and about.stage:
        yield f"The strength was {spell(public.fairness['strength'])} of 1, so a gap remains."
    if not public.uses_protected:
        yield f"**Do not give {quoted(public.protected)} to a model as an input.**"
    for fair, opening in ((True, "was fair for"), (False, "was **not** fair for")):
        if titles := [title for title, found in public.fair_for.items() if found == fair]:
            yield f"On people who were held out, the table {opening} these models:"
            yield bullets(titles)
    yield "Nothing here makes a model fair by itself. Measure yours on the people it will serve."
