"""The docstrings of the public names, from which the reference is built."""

import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import wearline
from wearline import diagnosis, estimators, features, metrics, readers

PUBLIC = {name: getattr(each, name) for each in (diagnosis, estimators, features, metrics) for name in each.__all__}
PUBLIC |= {name: getattr(readers, name) for name in ("read_sheet", "read_table", "read_waveform")}
FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isroutine(each) or hasattr(each, "__wrapped__")}
ESTIMATORS = {name: each for name, each in PUBLIC.items() if hasattr(each, "get_params")}
METHODS = {
    method.__qualname__: method
    for owner in filter(inspect.isclass, PUBLIC.values())
    for name, method in inspect.getmembers(owner, inspect.isroutine)
    if not name.startswith(("_", "set_")) and (getattr(method, "__module__", None) or "").startswith("wearline")
}


def sections(documented):
    parts = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(documented))
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def described(section):
    """Give the names in a section that have a description under them."""
    return [
        name.lstrip("*")
        for names in re.findall(r"^(\S.*?)(?: : .*)?\n    ", section, re.M)
        for name in names.split(", ")
    ]


@pytest.mark.parametrize("name", [*FUNCTIONS, *ESTIMATORS, *METHODS])
def test_every_parameter_and_result_is_described(name):
    documented = (PUBLIC | METHODS)[name]
    found, parameters = sections(documented), set(inspect.signature(documented).parameters) - {"self"}
    assert set(described(found.get("Parameters", ""))) == parameters
    assert described(found["Attributes" if name in ESTIMATORS else "Returns"])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_names_its_sources(name):
    assert "References" in sections(ESTIMATORS[name])


@pytest.mark.parametrize("name", [*FUNCTIONS, *ESTIMATORS])
def test_every_example_runs_as_a_reader_would_type_it(name):
    example = doctest.DocTestParser().get_doctest(sections(PUBLIC[name])["Examples"], {}, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_the_other_examples_hold():
    modules = [
        importlib.import_module(module.name)
        for package in ("data", "diagnosis", "estimators", "features", "metrics", "readers", "settings")
        for module in pkgutil.walk_packages([Path(wearline.__file__).parent / package], f"wearline.{package}.")
    ]
    found = [test for module in modules for test in doctest.DocTestFinder().find(module)]
    others = [test for test in found if test.examples and test.name.rpartition(".")[2] not in FUNCTIONS | ESTIMATORS]
    assert len(others) > 2
    assert [test.name for test in others if doctest.DocTestRunner().run(test).failed] == []
