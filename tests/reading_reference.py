"""What a rule that was read gives, and what its code gives when it is really called."""

import importlib
import os
import runpy
from fractions import Fraction

import numpy as np
import pytest
from float_values import in_floats
from propriety import InputError, Rule
from propriety.symbolic.categories import Expansion, coordinate
from propriety.symbolic.parser import parse
from propriety.symbolic.terms import number, substitute

# Twelve examples, since a batch is taken to have more than ten. No report lies on a threshold that a test uses.
CHANCES = np.array([0.07, 0.93, 0.29, 0.46, 0.61, 0.83, 0.17, 0.54, 0.38, 0.71, 0.97, 0.02]) + 0.0013
OUTCOMES = np.array([0, 1, 1, 0, 0, 1, 1, 1, 0, 0, 0, 1])
ROWS = np.stack([CHANCES * 0.7, CHANCES * 0.3, 1 - CHANCES], axis=1)
LABELS = np.array([0, 1, 2, 2, 1, 0, 0, 2, 1, 1, 2, 0])


def framework(name):
    """The module. Where every framework must be tested, as in CI, a missing one fails the test and does not skip it."""
    module = importlib.import_module(name) if os.environ.get("PROPRIETY_FRAMEWORKS") else pytest.importorskip(name)
    if name == "jax":
        module.config.update("jax_enable_x64", True)
    return module


def maker(library):
    """What turns a NumPy array into one of that library."""
    if library == "torch":
        return framework("torch").tensor
    return framework("jax").numpy.asarray if library == "jax" else np.asarray


def defined(place):
    path, _, name = place.rpartition(":")
    return runpy.run_path(path)[name]


def values_read(rule):
    """The formula's value for each example."""
    formula = parse(rule.formula)
    if not rule.is_categorical:
        return np.array([in_floats(formula)(p, r) for p, r in zip(CHANCES, OUTCOMES, strict=True)])
    found = []
    for row, label in zip(ROWS, LABELS, strict=True):
        vectors = {"p": row, "P": row.cumsum()}
        entries = {
            coordinate(name, i + 1): number(*Fraction(x).as_integer_ratio())
            for name, vector in vectors.items()
            for i, x in enumerate(vector)
        }
        written_out = Expansion(len(row), {})(formula, {"y": number(int(label) + 1)})
        found.append(in_floats(substitute(written_out, entries))(0, 0))
    return np.array(found)


def assert_agrees(rule, real):
    """`real` has a value for each example, or is their mean."""
    real, read = np.asarray(real, dtype=float).reshape(-1), values_read(rule)
    assert real == pytest.approx(read if len(real) > 1 else [read.mean()], rel=1e-5, abs=1e-6)


def assert_read_rightly(place, source):
    rule, function = Rule.of(place), defined(place)
    function = function() if isinstance(function, type) else function
    if rule.source.shapes == "(),()":
        assert_agrees(rule, [function(float(p), int(y)) for p, y in zip(CHANCES, OUTCOMES, strict=True)])
    else:
        make = maker("torch" if "torch" in source else "numpy")
        assert_agrees(rule, function(make(CHANCES.copy()), make(OUTCOMES.astype(float))))


def assert_only_the_twin_is_read(saved, source, unsafe, safe):
    unsafe, safe = (source.format(*np.atleast_1d(each)) for each in (unsafe, safe))
    with pytest.raises(InputError, match="cannot read"):
        Rule.of(saved(unsafe))
    assert_read_rightly(saved(safe), safe)
