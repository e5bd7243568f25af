"""pycanon's k, distinct l and t."""

from exchange import SETTINGS, answer, table, timed
from pycanon.anonymity import k_anonymity, l_diversity, t_closeness

frame, quasi, sensitive = table(dtype=str), SETTINGS["quasi"], SETTINGS["sensitive"]
found, seconds = timed(
    lambda: {
        "k": int(k_anonymity(frame, quasi)),
        "l": int(l_diversity(frame, quasi, sensitive)),
        "t": float(t_closeness(frame, quasi, sensitive)),
    }
)
answer(seconds=seconds, **found)
