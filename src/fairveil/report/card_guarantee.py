"""What the data card says of the guarantee, and of where it ends."""

from __future__ import annotations

from collections.abc import Iterator
from string import Template

from fairveil.description import Description
from fairveil.formats import counted
from fairveil.report import wording
from fairveil.report.markdown import bullets, code, quoted
from fairveil.report.targets import BALANCED
from fairveil.report.wording import having, method_of
from fairveil.results import PublicRecord
from fairveil.table.kinds import spell
from fairveil.verdict.cautions import HOUSEHOLD_ENDS, LINKED_ENDS, SEPARATE_ENDS


def method_summary(public: PublicRecord, about: Description, method: str) -> Iterator[str]:
    """The method's own paragraph, if it has one."""
    groups = f"the groups of {quoted(public.protected)}" if public.protected else "groups"
    if about.summary:
        yield Template(about.summary).safe_substitute(
            method=code(method),
            groups=groups,
            weight=quoted(having(public, "weight")),
            balanced=BALANCED[(public.target or {}).get("kind")],
        )


def guarantee(public: PublicRecord) -> Iterator[str]:
    yield "## The guarantee, and where it ends"
    about, method = public.methods.privacy, method_of(public.privacy)
    if about.stage is None:
        yield (
            "**No privacy method was applied.** People may be recognized in this table. Handle "
            "it as you would the original."
        )
        return
    if about.guarantee is None:
        yield f"**The method {code(method)} gives no formal guarantee.**"
    yield from method_summary(public, about, method)
    if about.cells == "drawn":
        yield from _drawn(public)
        return
    unit = ", counting people and not rows" * (public.counted == "people")
    alike = f"whose cells are the same in {quoted(having(public, 'quasi'))}"
    classes = (
        f"The table was de-identified with the method {code(method)}. A *class* is the rows "
        f"{'with one number in `class`' if about.cells == 'separate' else alike}."
    )
    if promises := bullets(_promises(public)):
        yield f"{classes} What was written was checked for the following{unit}."
        yield promises
    else:
        yield f"{classes} One may be a single row."
    yield "It does not cover the following."
    yield bullets(_ends(public))
    if about.suppresses:
        yield "Rows that fit no class may have been left out, so rare people may be missing."
    yield "Treat the table as data about people, and do not try to identify anyone in it."


def _drawn(public: PublicRecord) -> Iterator[str]:
    about = public.methods.privacy
    ends = [
        *about.caveats,
        "Standard errors from this table are too small, as they leave out the noise of drawing it.",
        "Patterns of the whole population show, and can tell something of a person.",
    ]
    if about.spends_budget:
        yield (
            "**No row is a person.** Every row was drawn at random from a model of the real table, "
            "and one that resembles somebody is no record of them."
        )
        yield wording.budget_promise(public.privacy, public.counted == "people")
        if spent := public.budget_so_far:
            ends.append(
                f"With {counted(public.earlier, 'earlier release')}, the budget adds up to ε = "
                f"{spent['epsilon']:g}, δ = {spent['delta']:g}."
            )
        ends.append("Another release about the same people spends more ε.")
        ends.append("The columns’ possible values and bounds were taken as public.")
    else:
        yield (
            "Every row was drawn at random from a model of the real table, so read none as a "
            "record of anyone. A row may still come close to a real person’s, or equal it. Treat "
            "the table as data about people, and do not try to identify anyone in it."
        )
    yield "Keep the following in mind."
    yield bullets(ends)


def _ends(public: PublicRecord) -> Iterator[str]:
    privacy = public.privacy
    if public.tables and not public.events_known:
        yield "**Events have no k guarantee.** A person’s events may be theirs alone."
    elif public.tables:
        yield (
            "Someone who knows more of a person’s events, or an event’s other columns, may find "
            "their rows."
        )
    elif codes := having(public, "person"):
        yield (
            f"**{LINKED_ENDS}.** {code(codes[0])} is random, but the same on all of a "
            "person’s rows, and their series of rows may be theirs alone."
        )
    if codes := having(public, "household"):
        yield (
            f"**{HOUSEHOLD_ENDS}.** {code(codes[0])} is random, but the same for all who live "
            "together, and their rows together may be theirs alone."
        )
    if public.sensitive_file:
        yield (
            f"**{SEPARATE_ENDS}** The quasi-identifiers are exact, so a row may be unique, "
            "and its cells may make one of those values far the likeliest."
        )
    elif outside := having(public, "keep", "target", "sensitive"):
        yield (
            f"Rows of a class can differ in {quoted(outside)}. Someone who knows a person’s "
            "values there may find their row."
        )
    if not (privacy.get("l", 1) > 1 or "t" in privacy):
        yield "A whole class may share one value of another column, which then shows."
    elif drawn := [n for n in wording.sensitive(public) if n in wording.perturbed(public)]:
        yield (
            f"It is the released values of {quoted(drawn)} that were counted. They were changed at "
            "random, and a class’s true ones may be more alike."
        )
    other = "A release outside this series" if public.earlier else "Another release"
    yield f"{other} about the same people can be intersected with this one."
    yield "Outside knowledge can rule rows out, and so narrow a class."
    yield from public.methods.privacy.caveats


def _promises(public: PublicRecord) -> Iterator[str]:
    k, l, c, t = (public.privacy.get(name) for name in "klct")
    sensitive = quoted(wording.sensitive(public))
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
    if public.events_known:
        yield (
            f"**Across the tables.** Any {counted(public.events_known, 'event')} of a person, by "
            "their quasi-identifiers, with the person’s class and number of rows in each table, "
            f"fit at least {k} people."
        )
    if public.earlier:
        yield (
            f"**Across releases.** This is release {public.earlier + 1} of a series. All of this "
            "holds too for someone who has the earlier ones, and knows who is in each."
        )
