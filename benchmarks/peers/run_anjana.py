"""anjana's k-anonymity over hierarchies."""

import pandas as pd
from anjana.anonymity import k_anonymity
from exchange import SETTINGS, answer, table, timed

frame = table(dtype=str)
levels = {name: dict(pd.DataFrame(rows)) for name, rows in SETTINGS["hierarchies"].items()}
quasi, percent = list(frame), 100 * SETTINGS["suppression"]
released, seconds = timed(lambda: k_anonymity(frame, [], quasi, SETTINGS["k"], percent, levels))
answer(seconds=seconds, cells=released[quasi].to_dict("list"))
