"""Chapter 5: Mitiband against reweighing, grid search and random search."""

import time

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairveil.search import Mitiband
from reproduction.chester import runs
from reproduction.chester.protocol import THRESHOLDS, Split
from reproduction.chester.rules import RATIO, VISIBLE, finding, near, positive, slight
from reproduction.chester.runs import ADULT, COMPAS, GERMAN
from reproduction.findings import Finding, Section, spread

UNWEIGHTED, REWEIGHING, MITIBAND = "no weights", "reweighing", "Mitiband"
GRID, RANDOM, WIDE = "grid", "random", "Mitiband, wide box"
SEARCHES = {
    MITIBAND: {"box": "thesis"},
    GRID: {"box": "thesis", "strategy": "grid"},
    RANDOM: {"box": "thesis", "strategy": "random"},
    WIDE: {"box": "wide"},
}
METHODS = (UNWEIGHTED, REWEIGHING, *SEARCHES)
IMPACT = {ADULT: 0.29, GERMAN: 0.38, COMPAS: 0.66}
SECONDS = {
    ADULT: {REWEIGHING: 1.4, RANDOM: 33.26, GRID: 111.76, MITIBAND: 43.52},
    GERMAN: {REWEIGHING: 0.29, RANDOM: 1.08, GRID: 19.16, MITIBAND: 2.64},
    COMPAS: {REWEIGHING: 0.39, RANDOM: 2.92, GRID: 69.90, MITIBAND: 5.93},
}


def fitted(split, method, rungs, **options):
    """A model and its threshold."""
    if method not in SEARCHES:
        return split.logistic(reweigh=method == REWEIGHING)
    search = Mitiband(
        split.plan.protected,
        utility_metric="balanced_accuracy",
        alpha=0.5,
        threshold="reweighed",
        rungs=rungs,
        random_state=split.seed,
        **SEARCHES[method],
        **options,
    )
    return search.fit(*split.training, split.validation), search.threshold_


def score(judged):
    impact = judged["impact"]
    return (judged["balanced"] + (impact if impact <= 1 else 1 / impact)) / 2


def trade_offs(name, rows, rungs, seed):
    split = Split(*runs.benchmark(name, rows), seed)
    chosen = {method: fitted(split, method, rungs) for method in METHODS}
    X, y = split.test
    decisions = chosen[REWEIGHING][0].predict_proba(X)[:, 1:] >= THRESHOLDS[::-1]
    recall_by_share = decisions.mean(axis=0), decisions[y].mean(axis=0)
    for method, model in chosen.items():
        judged = split.judged(*model, X, y)
        yield judged | {
            "method": method,
            "score": score(judged),
            "searched_score": score(split.judged(*model, *split.validation)),
            "reweighed_recall": np.interp(judged["selected"], *recall_by_share),
        }


def times(name, rows, rungs, seed):
    split = Split(*runs.benchmark(name, rows), seed)

    def seconds(method, **options):
        start = time.process_time()
        fitted(split, method, rungs, **options)
        return time.process_time() - start

    seconds(REWEIGHING)  # The first fit pays for imports.
    # Naming a resource makes each trial a fit of its own, as in the thesis.
    plain = {
        "estimator": make_pipeline(StandardScaler(), LogisticRegression(max_iter=81)),
        "resource": "logisticregression__max_iter",
    }
    taken = {method: seconds(method, **plain) for method in SECONDS[name]}
    return [taken | {"fast": seconds(MITIBAND)}]


def figures(found):
    rows = [["Balanced accuracy / disparate impact", *found]]
    for method in METHODS:
        pairs = [(table.balanced[method], table.impact[method]) for table in found.values()]
        rows.append([method, *(" / ".join(map(spread, pair)) for pair in pairs)])
    return rows


def lead(table, rival, measure="score", method=MITIBAND):
    return table[measure][method] - table[measure][rival]


def ties(table, rival):
    return f"It ties with {rival} in {(lead(table, rival) == 0).sum()} of {len(table)} splits"


def unweighted(found):
    impacts = {name: table.impact[UNWEIGHTED] for name, table in found.items()}
    apart = [name for name in found if not near(impacts[name], IMPACT[name], RATIO)]
    return finding(
        "Disparate impact with no weights: Adult, German, COMPAS (5.6.1)",
        ", ".join(map(str, IMPACT.values())),
        ", ".join(map(spread, impacts.values())),
        not apart,
        " ".join(
            f"{name}'s splits run from {impacts[name].min():.2f} to {impacts[name].max():.2f}."
            for name in apart
        ),
    )


def against_reweighing(found):
    for name, table in found.items():
        searched = lead(table, REWEIGHING, "searched_score")
        yield finding(
            f"{name}: Mitiband outscores reweighing (Figure 5.4)",
            "higher",
            f"by {spread(lead(table, REWEIGHING), 3)}",
            positive(lead(table, REWEIGHING)),
            f"{ties(table, REWEIGHING)}, and leads by {searched.mean():.3f} on the rows searched. "
            f"The wide box leads by {spread(lead(table, REWEIGHING, method=WIDE), 3)}.",
        )
    recall = found[ADULT].recall[MITIBAND] - found[ADULT].reweighed_recall[MITIBAND]
    yield Finding(
        "Adult: its recall is no lower than reweighing's at the same share selected (Figure 5.5)",
        "no lower",
        f"{spread(recall, 3)} higher",
        bool(recall.mean() > -VISIBLE),
        f"{ties(found[ADULT], REWEIGHING)}.",
    )


def against_searches(found):
    adult = [lead(found[ADULT], rival) for rival in (RANDOM, GRID)]
    small = [lead(found[name], GRID) for name in (GERMAN, COMPAS)]
    return [
        finding(
            "Adult: it outscores random search, and grid search (Figure 5.6)",
            "higher",
            "by " + ", ".join(spread(one, 3) for one in adult),
            all(map(positive, adult)),
            f"{ties(found[ADULT], RANDOM)}. Each of our searches also tries plain reweighing.",
        ),
        finding(
            "German, COMPAS: it about equals grid search",
            "no change",
            ", ".join(spread(one, 3) for one in small),
            all(map(slight, small)),
        ),
    ]


def time_ratio(timed, slower, faster, why_not):
    published = [SECONDS[name][slower] / SECONDS[name][faster] for name in timed]
    ours = [frame[slower] / frame[faster] for frame in timed.values()]
    pairs = zip(published, ours, strict=True)
    return finding(
        f"Time, {slower} ÷ {faster}: Adult, German, COMPAS (Table 5.1)",
        ", ".join(f"{ratio:.1f}" for ratio in published),
        ", ".join(spread(ratios, 1) for ratios in ours),
        all(max(theirs / 2, 1) < own.mean() <= theirs * 2 for theirs, own in pairs),
        why_not,
    )


def against_the_clock(timed):
    fast = ", ".join(f"{(one.fast / one[REWEIGHING]).mean():.0f}" for one in timed.values())
    return [
        time_ratio(
            timed,
            MITIBAND,
            REWEIGHING,
            f"A guess: its unstated budget was smaller. Our fast path gives {fast}.",
        ),
        time_ratio(
            timed, MITIBAND, RANDOM, "Likely as it gave random search fewer trials (5.6.3)."
        ),
        time_ratio(timed, GRID, MITIBAND, "A guess: its grid, of unstated size, was larger."),
    ]


def sections(journal):
    seeds, timings, rows, rungs = journal.size((20, 3, None, 5), (2, 1, 1000, 2))

    def measured(work, repeats, name):
        return runs.over_seeds(journal, work, repeats, name=name, rows=rows, rungs=rungs)

    found = {
        name: measured(trade_offs, seeds, name).pivot(index="seed", columns="method")
        for name in IMPACT
    }
    timed = {name: measured(times, timings, name) for name in SECONDS}
    method = (
        f"Logistic regression over {seeds} splits of 70/15/15, where the thesis has five folds; "
        "COMPAS by race. The searches use the thesis's box, reweighing's threshold and an equal "
        "budget of trials, and are judged on rows that they never saw. The wide box is fairveil's "
        "default. The score is the mean of balanced accuracy and min(d, 1/d), for disparate impact "
        f"d. Times are CPU time over {timings} splits, with a separate fit for each trial; a ratio "
        "of times is reproduced if it is over 1 and within a factor of 2."
    )
    findings = [
        unweighted(found),
        *against_reweighing(found),
        *against_searches(found),
        *against_the_clock(timed),
    ]
    return [Section("Mitiband (5.6)", method, findings, figures(found))]
