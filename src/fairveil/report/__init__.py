"""Results as HTML, a terminal summary and a data card. Nothing here computes a figure."""

from fairveil.report.report import Report, Reported

__all__ = ["Report", "Reported"]
