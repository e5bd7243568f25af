"""Results as HTML, a terminal summary and a data card. Nothing here computes a figure."""

from fairveil.report.report import Report as Report
from fairveil.report.report import Reported as Reported
