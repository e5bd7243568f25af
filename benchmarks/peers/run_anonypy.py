"""anonypy's Mondrian: the partitioning alone."""

import time

from anonypy.mondrian import Mondrian
from exchange import SETTINGS, answer, table, timed

frame = table()
frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
start = time.process_time()
classes, seconds = timed(lambda: Mondrian(frame, list(frame)).partition(SETTINGS["k"]))
cpu = time.process_time() - start
answer(seconds=seconds, cpu=cpu, classes=[rows.tolist() for rows in classes])
