"""anonypy's Mondrian: the partitioning alone."""

from anonypy.mondrian import Mondrian
from exchange import SETTINGS, answer, table, timed

frame = table()
frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
classes, seconds = timed(lambda: Mondrian(frame, list(frame)).partition(SETTINGS["k"]))
answer(seconds=seconds, classes=[rows.tolist() for rows in classes])
