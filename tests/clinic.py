"""Patients with their visits, and what an outsider can count of releases, in plain Python."""

import json
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import pandas as pd
from support import MARK, read_text_table

QUASI = ["age", "sex"]


def patients(rows=150, seed=0, first=0):
    random = np.random.default_rng([seed, first])
    return pd.DataFrame(
        {
            "id": [f"{MARK}{number}" for number in range(first, first + rows)],
            "age": random.integers(18, 80, rows),
            "sex": random.choice(["F", "M"], rows),
            "diagnosis": random.choice([f"{MARK}-{letter}" for letter in "abcd"], rows),
            # It makes each row unique, so that rows can be matched across releases.
            "serial": np.arange(first, first + rows) * 0.37 + 0.01,
        }
    )


def visits(people, seed=0, mean=2.5):
    random = np.random.default_rng(seed)
    whose = random.permutation(np.repeat(people["id"], random.poisson(mean, len(people))))
    days = pd.to_timedelta(random.integers(0, 700, len(whose)), "D")
    return pd.DataFrame(
        {
            "patient": whose,
            "seen": (pd.Timestamp("2021-01-01") + days).strftime("%Y-%m-%d"),
            "ward": random.choice(list("abcd"), len(whose), p=[0.5, 0.3, 0.1, 0.1]),
            "cost": np.arange(len(whose)) * 0.37 + 0.01,
        }
    )


def plan(k=4, **sections):
    keys = {
        "columns": {"person": "id", "quasi": QUASI, "keep": ["serial"], "sensitive": ["diagnosis"]},
        "privacy": {"method": "mondrian", "k": k},
        "attacks": {"run": []},
    }
    return keys | {name: keys.get(name, {}) | section for name, section in sections.items()}


def sharing(known):
    accept = dict.fromkeys(["attacks_not_run", "homogeneous"], "a test")
    return {"access": "controlled", "attempt": 0.1, "events_known": known, "accept": accept}


def related(source, /, **keys):
    roles = {"person": "patient", "quasi": ["seen", "ward"], "keep": ["cost"]}
    return {"source": str(source)} | roles | keys


def opened(public):
    """The main table and its related ones, joined as `datapackage.json` says."""
    package = json.loads((public / "datapackage.json").read_text(encoding="utf-8"))
    first, *others = package["resources"]
    main, events = read_text_table(public / first["path"]), defaultdict(list)
    classes = list(map(tuple, main[package["fairveil"]["quasi"]].to_numpy()))
    for resource in others:
        [key] = resource["schema"]["foreignKeys"][0]["fields"]
        quasi = [
            f["name"] for f in resource["schema"]["fields"] if f["fairveil"]["role"] == "quasi"
        ]
        for row in read_text_table(public / resource["path"]).to_dict("records"):
            events[row[key]].append((resource["name"], *(row[name] for name in quasi)))
    codes = main[first["schema"]["primaryKey"][0]] if others else range(len(main))
    return main, classes, [sorted(events[code]) for code in codes]


def fewest(classes, histories, known):
    """For each person, the fewest people that `known` of their events fit. By brute force."""
    held = [Counter(history) for history in histories]
    keys = [(c, Counter(e[0] for e in h)) for c, h in zip(classes, histories, strict=True)]
    found = []
    for key, history in zip(keys, histories, strict=True):
        alike = [events for other, events in zip(keys, held, strict=True) if other == key]
        subsets = set(combinations(history, min(known, len(history))))
        found.append(min(sum(Counter(one) <= events for events in alike) for one in subsets))
    return found


def parts(publics, with_events=False):
    """Each set of people whom all the releases do not tell apart: their rows, by release."""
    signatures, rows = defaultdict(dict), defaultdict(dict)
    for number, public in enumerate(publics):
        main, classes, histories = opened(public)
        for row, cells, history in zip(main.to_dict("records"), classes, histories, strict=True):
            signatures[row["serial"]][number] = (cells, tuple(history) * with_events)
            rows[row["serial"]][number] = row
    found = defaultdict(list)
    for serial, signature in signatures.items():
        found[tuple(signature.items())].append(rows[serial])
    return list(found.values())
