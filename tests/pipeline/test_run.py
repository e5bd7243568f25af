"""The run's progress, cancelling it, and what runs share."""

from contextlib import contextmanager
from threading import Event

import pytest
from support import people, plan

import fairveil
from fairveil import Plan
from fairveil.pipeline.cache import Cache
from fairveil.pipeline.opening import open_source
from fairveil.pipeline.run import run
from fairveil.progress import Cancelled, watching

SANITIZED = plan(fairness={"method": "repair"})


def opened(keys):
    return open_source(people(), Plan.from_dict(keys))


class Watcher:
    """Lists the steps, and cancels as the one named `last` begins."""

    def __init__(self, last=None):
        self.titles, self.last, self.cancel = [], last, Event()

    @contextmanager
    def __call__(self, title, total):
        self.titles.append(title)
        if title == self.last:
            self.cancel.set()
        yield lambda: None


def test_progress_hears_of_each_step_in_order():
    run(opened(SANITIZED), 0, progress=(watcher := Watcher()))
    titles = [title for title in watcher.titles if not title.startswith("Compiling")]
    assert [titles[0], titles[-1]] == ["Sanitizing", "De-identifying"]


def test_a_cancelled_run_takes_no_further_step():
    watcher = Watcher("Sanitizing")
    with pytest.raises(Cancelled):
        run(opened(SANITIZED), 0, progress=watcher, cancel=watcher.cancel)
    assert "De-identifying" not in watcher.titles
    assert len(run(opened(SANITIZED), 0).table) == 120


@pytest.mark.parametrize(
    ("job", "last"),
    [
        (fairveil.release, "Releasing the training people"),
        (fairveil.release, "Writing the report"),
        (fairveil.assess, "Assessing"),
        (fairveil.tune, "Trying plans"),
    ],
)
def test_a_cancelled_job_leaves_nothing(tmp_path, job, last):
    watcher = Watcher(last)
    with pytest.raises(Cancelled), watching(watcher, watcher.cancel):
        job(people(), plan(), out=tmp_path / "out")
    assert watcher.titles[-1] == last
    assert not list(tmp_path.iterdir())


def test_a_cache_changes_no_cell_and_repeats_no_step():
    source, cache, watcher = opened(plan()), Cache(size=2), Watcher()
    sections = [None, {"method": "reweigh"}, {"method": "repair"}]
    for k, fairness in [(k, fairness) for k in (5, 9) for fairness in sections]:
        under = source.under(source.plan.changed(privacy={"k": k}, fairness=fairness))
        shared, alone = run(under, 0, cache=cache, progress=watcher), run(under, 0)
        assert shared.published.equals(alone.published)
        assert (shared.notes, shared.columns) == (alone.notes, alone.columns)
    assert (watcher.titles.count("Sanitizing"), watcher.titles.count("De-identifying")) == (1, 4)
