"""Each page is drawn once, however many tests read it."""

import html
import re
import warnings
from functools import cache

from report import records

from fairveil.report import Report


@cache
def of_shape(shape):
    with warnings.catch_warnings(action="error"):
        return Report(records.EVERY_SHAPE[shape]()).to_html()


def text(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.partition("<body>")[2])).split())
