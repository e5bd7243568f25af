"""The guard notices what would break a user's program, and lets the rest change."""

import copy
import inspect
from dataclasses import field, make_dataclass

import pytest
from promised import surface

import fairveil
from fairveil.findings import UNLISTED
from fairveil.results import ReleaseRecord, Rows


@pytest.fixture(scope="module")
def before():
    return surface.promised() & surface.offered()


@pytest.fixture
def gone(before):
    return lambda: before - surface.offered()


@pytest.mark.parametrize(
    ("owner", "name", "line"),
    [
        (surface.Report, "to_html", "Report.to_html()"),
        (surface.Report, "_repr_html_", "Report._repr_html_()"),
        (surface.Release, "write", "Release.write()"),
        (surface.Dataset, "plan", "Dataset.plan"),
        (fairveil.Plan, "changed", "fairveil.Plan.changed()"),
        (fairveil.privacy.Synthetic, "sample", "fairveil.privacy.Synthetic.sample()"),
        (fairveil.fairness.Sanitizer, "learn", "fairveil.fairness.Sanitizer.learn()"),
    ],
)
def test_a_deleted_member_is_noticed(monkeypatch, gone, owner, name, line):
    monkeypatch.delattr(owner, name)
    assert line in gone()


def test_a_deleted_field_is_noticed(monkeypatch, gone):
    monkeypatch.delitem(surface.Tuning.__dataclass_fields__, "plan")
    assert gone() == {"Tuning.plan"}


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("data", "Release.data"),
        ("checks", "fairveil.GuaranteeError.checks"),
        ("spent_", "fairveil.privacy.Synthetic.spent_"),
    ],
)
def test_an_attribute_that_is_no_longer_set_is_noticed(monkeypatch, gone, name, line):
    source = inspect.getsource
    monkeypatch.setattr(inspect, "getsource", lambda c: source(c).replace(f"self.{name}", "other"))
    monkeypatch.setattr(surface, "_assigned", surface._assigned.__wrapped__)
    assert gone() == {line}


@pytest.mark.parametrize(
    ("write", "lines"),
    [
        (lambda self, out, *, format=None: 0, {"Release.write(): force = False"}),
        (lambda self, out, *, format="csv", force=False: 0, {"Release.write(): format = None"}),
        (lambda self, *, out, format=None, force=False: 0, {"Release.write(): out at 0"}),
        (lambda self, out, more, *, format=None, force=False: 0, {"Release.write() needs out"}),
        (lambda self, out, *, more=None, format=None, force=False: 0, set()),
    ],
    ids=["removed", "another default", "keyword only", "newly needed", "optional"],
)
def test_a_parameter_may_only_be_added_with_a_default(monkeypatch, gone, write, lines):
    monkeypatch.setattr(surface.Release, "write", write)
    assert gone() == lines


def add_to_the_release_report(monkeypatch, **options):
    """Puts `Rows` ahead of its present place, in the first field of the first report."""
    first = make_dataclass("First", [("again", Rows, field(**options))], frozen=True, kw_only=True)
    record = make_dataclass("Record", [], bases=(ReleaseRecord, first), frozen=True)
    forms = {record if one is ReleaseRecord else one: form for one, form in surface.FORMS.items()}
    monkeypatch.setattr(surface, "FORMS", forms)


def test_a_record_may_be_used_in_a_second_place(monkeypatch, gone):
    add_to_the_release_report(monkeypatch)
    assert gone() == set()
    assert {"report release.again.read", "report release.rows.read"} <= surface.offered()


def test_a_field_that_the_json_leaves_out_is_not_offered(monkeypatch):
    listed = {*surface.reports()}
    add_to_the_release_report(monkeypatch, metadata=UNLISTED)
    assert {*surface.reports()} == listed


def test_a_key_is_missed_in_every_place_where_it_was(monkeypatch, gone):
    hidden = copy.copy(surface.Check.__dataclass_fields__["passed"])
    hidden.metadata = UNLISTED
    monkeypatch.setitem(surface.Check.__dataclass_fields__, "passed", hidden)
    assert {"report release.checks[].passed", "report verify.checks[].passed"} <= gone()
