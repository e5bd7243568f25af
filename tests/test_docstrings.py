"""Every public docstring gives each parameter with its default, and an example that runs."""

import ast
import doctest
import importlib
import inspect
import pkgutil
import re

import pytest

from fairveil import Description, testing
from fairveil.pipeline import registry

PACKAGES = ["", ".privacy", ".fairness", ".search", ".datasets"]
METHODS = {
    "fairveil:Description": ["changed"],
    "fairveil:Plan": ["load", "from_dict", "to_dict", "to_toml", "changed"],
    "fairveil.jobs.releasing.folder:Release": ["write"],
    "fairveil.privacy:Synthetic": ["sample"],
    "fairveil.report:Report": ["to_dict", "to_json", "to_html"],
}
PUBLIC = [
    f"fairveil{package}:{name}"
    for package in PACKAGES
    for name in importlib.import_module(f"fairveil{package}").__all__
] + [f"{owner}.{name}" for owner, names in METHODS.items() for name in names]
NEEDS = {"GANSan": "jax", "LAFTR": "jax", "PrivateNaiveBayes": "opendp", "Synthetic": "opendp"}


@pytest.fixture(autouse=True)
def _leave_no_trace(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_registered", {})


def docstring(name):
    """Its own, where `inspect.getdoc` would settle for a parent's."""
    return inspect.cleandoc(pkgutil.resolve_name(name).__doc__ or "")


def examples(name):
    """With no names in scope, so that an example must import what it uses."""
    scope = {"__name__": "__main__"}
    if name == "fairveil:Description.changed":
        scope["Description"] = Description
    return doctest.DocTestParser().get_doctest(docstring(name), scope, name, None, 0)


def run(test):
    told = []
    failed, _ = doctest.DocTestRunner(verbose=False).run(test, out=told.append)
    assert not failed, "".join(told)


def parameters(name):
    thing = pkgutil.resolve_name(name)
    if inspect.isclass(thing) and thing.__init__ in (Exception.__init__, ValueError.__init__):
        return {}
    found = inspect.signature(thing).parameters
    return {key: parameter for key, parameter in found.items() if key != "self"}


def documented(name):
    """Each entry under Parameters that has a meaning, with what follows its colon."""
    section = re.search(r"^Parameters\n-+\n(.*?)(\n\n|\Z)", docstring(name), re.M | re.S)
    return dict(re.findall(r"^\**(\w+)(?: : (.+))?\n    \S", section[1] if section else "", re.M))


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, request):
    if extra := NEEDS.get(name.partition(":")[2].partition(".")[0]):
        pytest.importorskip(extra)
    if extra == "jax":
        request.getfixturevalue("quick_compiler_here")
    test = examples(name)
    assert any(not one.options.get(doctest.SKIP) for one in test.examples), "it has no example"
    run(test)


def test_the_example_that_would_download_runs_on_the_real_data(real_data):
    test = examples("fairveil:dataset")
    for example in test.examples:
        example.options.pop(doctest.SKIP, None)
    run(test)


def test_the_examples_of_the_contract_tests_run():
    for test in doctest.DocTestFinder().find(testing):
        run(test)


@pytest.mark.parametrize("name", PUBLIC)
def test_each_parameter_is_documented_with_its_default(name):
    taken, told = parameters(name), documented(name)
    assert list(told) == list(taken)
    for key, parameter in taken.items():
        kind, _, stated = told[key].partition(", default ")
        assert kind or parameter.kind is parameter.VAR_KEYWORD, f"{key} has no type"
        assert bool(stated) == (parameter.default is not parameter.empty), f"{key}'s default"
        # Any other default is an empty section or a factory, which no literal equals.
        if isinstance(parameter.default, str | int | float | tuple | None):
            assert ast.literal_eval(stated) == parameter.default, f"{key}'s default"
