"""The findings as Markdown."""

from collections import Counter

from reproduction.findings import NOT_REPRODUCED, NOT_TESTABLE, REPRODUCED

INTRODUCTION = """\
# Reproduction

fairveil implements two theses. This page sets what they publish beside what fairveil measures, as
mean ± standard deviation over runs. MEPS figures come from a [stand-in](datasets.md).

`make reproduce` writes this page, from public names only. It keeps each finished measurement
under `.reproduction/` and goes on from there after an interrupt; delete that folder to measure
afresh. `make reproduce REPRODUCE=--quick` tries every experiment on few rows, and only prints.
"""


def table(rows):
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])


def page(theses):
    """`theses` maps each title to its sections."""
    verdicts = (REPRODUCED, NOT_REPRODUCED, NOT_TESTABLE)
    counts, blocks = [["Thesis", *(verdict.capitalize() for verdict in verdicts)]], []
    for title, sections in theses.items():
        found = Counter(finding.verdict for section in sections for finding in section.findings)
        counts.append([title, *(str(found[verdict]) for verdict in verdicts)])
        blocks.append(f"## {title}")
        for section in sections:
            blocks += [f"### {section.title}", section.method]
            if section.figures:
                blocks.append(table(section.figures))
            rows = [[f.claim, f.published, f.ours, f.verdict, f.why] for f in section.findings]
            blocks.append(
                table([["Figure or claim", "Published", "Ours", "Verdict", "Why"], *rows])
            )
    return "\n\n".join([INTRODUCTION.rstrip(), table(counts), *blocks]) + "\n"
