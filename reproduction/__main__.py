"""Run: python -m reproduction [--quick] [--only NAME ...]"""

import argparse
import importlib
from pathlib import Path

from reproduction.journal import Journal
from reproduction.page import page

ROOT = Path(__file__).resolve().parents[1]
THESES = ("chester", "taillandier")


def main():
    parser = argparse.ArgumentParser(prog="python -m reproduction")
    parser.add_argument("--quick", action="store_true", help="few rows and runs; prints the page")
    parser.add_argument(
        "--only", nargs="+", metavar="NAME", help="theses or experiments to run; prints the page"
    )
    parser.add_argument("--journal", type=Path, default=ROOT / ".reproduction", metavar="FOLDER")
    asked = parser.parse_args()
    journal = Journal(asked.journal / ("quick" if asked.quick else "full"), asked.quick)
    theses = {name: importlib.import_module(f"reproduction.{name}") for name in THESES}
    known = [*theses, *(name for thesis in theses.values() for name in thesis.EXPERIMENTS)]
    only = set(asked.only or known)
    if unknown := only - set(known):
        parser.error(f"unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(known)}")
    text = page(
        {
            thesis.TITLE: [
                section
                for experiment, sections in thesis.EXPERIMENTS.items()
                if only & {name, experiment}
                for section in sections(journal)
            ]
            for name, thesis in theses.items()
        }
    )
    if asked.quick or asked.only:
        print(text)
    else:
        (ROOT / "docs/reproduction.md").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
