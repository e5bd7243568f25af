"""fairveil beside its peers on Adult. Rewrites the table of docs/figures.md.

Run: make bench, which first installs each peer in its own environment. FAIRVEIL_DATA names a folder
with adult.data and adult.test (Becker and Kohavi, UCI Machine Learning Repository, CC BY 4.0), and
ARX's hierarchies for them as hierarchies/adult_hierarchy_COLUMN.csv. Each peer runs once, and its
imports are not timed. Exits 1 if a peer failed.
"""

import argparse
import os

from measuring import FIGURES, block, hardware, write_row
from peers import running

HEADER = [
    "| Work | fairveil | Peer | Peer's time ÷ ours | Method | Hardware |",
    "|---|---|---|---|---|---|",
]
# The keys name functions in peers/comparisons.py.
ROWS = {
    "mondrian": ("Mondrian, k = 10", "anonypy"),
    "refined": ("Mondrian with `refine`, k = 10", "anonypy"),
    "release": ("A whole `fairveil release`, k = 10", "anonypy"),
    "bands": ("Bands, k = 10", "anjana"),
    "verify": ("Checking k, l and t", "pycanon"),
    "transport": ("Sanitizing", "AIF360"),
    "intervals": ("Group metrics with intervals", "Fairlearn"),
    "attack": ("Singling out, linkage and inference", "Anonymeter"),
    "synthesize": ("A synthetic table, ε = 1", "OpenDP"),
}
QUOTED = [
    "| Local recoding, k = 10 | see Mondrian | ARX 3.9: 7 s, NCP 0.052 | – | Measured separately, "
    "and scored on each class's actual ranges and sets | not this run's |",
    "| Optimal full-domain, k = 10 | see Bands | ARX 3.9: 1.6 s, NCP 0.317 | – | Measured "
    "separately, with the hierarchies and suppression of Bands | not this run's |",
]


def rounded(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def told(figure):
    seconds = figure.seconds
    duration = f"{rounded(seconds)} s" if seconds >= 1 else f"{rounded(1000 * seconds)} ms"
    return ", ".join(filter(None, [duration, figure.detail]))


def measure(name, rows):
    """One line of the table, and whether the peer ran."""
    from peers import comparisons

    title, peer = ROWS[name]
    peer = f"{peer} {running.version(peer.lower())}"
    try:
        ours, theirs, method = getattr(comparisons, name)(rows or len(comparisons.ADULT.table))
    except running.PeerError as failure:
        return f"| {title} | – | {peer}: {failure} | – | Not measured | {hardware()} |", False
    ratio = rounded(theirs.seconds / ours.seconds)
    cells = [title, told(ours), f"{peer}: {told(theirs)}", ratio, method, hardware()]
    return f"| {' | '.join(cells)} |", True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS), help="rows to redo")
    parser.add_argument("--rows", type=int, help="try the first rows only, and write nothing")
    asked = parser.parse_args()
    if "FAIRVEIL_DATA" not in os.environ:
        parser.error("set FAIRVEIL_DATA to the folder with Adult and its hierarchies")
    writing = asked.rows is None
    if writing and not block("bench").search(FIGURES.read_text(encoding="utf-8")):
        parser.error("docs/figures.md needs the markers <!-- bench --> and <!-- /bench -->")
    failed = False
    for name in asked.only:
        line, ran = measure(name, asked.rows)
        print(line, flush=True)
        failed |= not ran
        if writing:
            write_row("bench", line, HEADER, [title for title, _ in ROWS.values()], QUOTED)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
