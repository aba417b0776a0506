import math
from functools import cache

import mpmath
import numba
import numpy as np
import pytest
import sympy as sp
from propriety import audit, run
from propriety.numeric import lanes, tracing
from propriety.numeric.arithmetic import INTERPRETED
from propriety.numeric.compiled import COMPILED
from propriety.numeric.formulas import smooth
from propriety.numeric.incomplete_beta import lower_beta
from propriety.symbolic.piecewise import Pieces, p
from propriety.testing import assert_rule_conforms


def callable_from_python(function):
    return numba.njit(lambda x: function(x))


def test_the_vector_exponential_and_logarithm_are_good_to_a_few_units_in_the_last_place():
    exp, log = (callable_from_python(lanes.unary(each)) for each in (tracing.exp, tracing.log))
    draws = np.random.default_rng(1)
    for x in (*draws.uniform(-708, 709, 2000), *draws.normal(size=2000)):
        assert abs(exp(x) - math.exp(x)) <= 2 * math.ulp(math.exp(x))
    for x in (*np.exp(draws.uniform(-744, 709, 2000)), *draws.uniform(0.5, 2, 2000), 5e-324):
        assert abs(log(x) - math.log(x)) <= 4 * math.ulp(math.log(x))
    assert [exp(x) for x in (-math.inf, -800.0, 0.0, 800.0)] == [0, 0, 1, math.inf]
    assert [log(x) for x in (0.0, 1.0, math.inf)] == [-math.inf, 0, math.inf]
    assert all(map(math.isnan, (log(-1.0), log(math.nan), exp(math.nan))))


@pytest.mark.parametrize("exponent", [-2 * p**2, p**3 - p, -9 * p])
def test_the_exponential_of_a_polynomial(exponent):
    function = callable_from_python(COMPILED.function(smooth(sp.exp(exponent))))
    for x in np.linspace(0, 1, 200):
        assert function(x) == pytest.approx(math.exp(exponent.subs(p, x)), rel=2e-15, abs=0)


@pytest.mark.parametrize(("a", "b"), [(1.5, 0.5), (0.1, 1.1), (2, 1), (1, 1), (3, 4), (21, 20), (0.01, 30), (200, 0.5)])
def test_the_incomplete_beta_function(a, b):
    function = lower_beta(a, b, lambda x: x**a, lambda y: y**b, np.where)
    for x in (1e-200, *np.linspace(0.01, 0.99, 50), 1 - 2**-40):
        with mpmath.workdps(40):
            assert function(x, 1 - x) == pytest.approx(float(mpmath.betainc(a, b, 0, x)), rel=1e-12, abs=1e-300)


@pytest.mark.parametrize(
    ("rule", "parameters"),
    [
        ("log", None),
        ("boosting", None),
        ("ln2", None),
        ("beta", {"a": "1/10", "b": "5/2"}),
        ("pseudo-spherical", {"k": "5/3"}),
        ("cost-weighted", {"c": "0.3"}),
        ("asin(sqrt(Abs(p - r))) - sqrt(p*(1 - p))", None),
        ("(p - r)^2 + sin(p)*cos(p)/9 + erf(p)/9 + atan(p)/9 + 2^p/9", None),
    ],
)
def test_our_own_floats_conform(rule, parameters):
    facts = audit(rule, parameters=parameters)
    sign = -1 if facts.rule.kind == "score" else 1
    for ready in (INTERPRETED.function, cache(lambda loss: callable_from_python(COMPILED.function(loss)))):
        losses = [ready(loss) for loss in facts.losses]
        assert_rule_conforms(lambda x, r, losses=losses: sign * losses[r](x), facts, tolerance=1e-13)


@pytest.mark.parametrize(("cut", "at_its_float"), [("3/10", 1), ("1/3", 0), ("5/6", 2), ("sqrt(2)/2", 2)])
def test_a_float_is_its_shortest_decimal_at_a_cut(cut, at_its_float):
    zero, one, two = map(sp.Integer, range(3))
    pieces, x = Pieces((zero, sp.sympify(cut), one), (0 * p, two), (zero, one, two)), float(sp.sympify(cut).evalf(30))
    for function in (INTERPRETED.function(pieces), callable_from_python(COMPILED.function(pieces))):
        assert [function(each) for each in (math.nextafter(x, 0), x, math.nextafter(x, 1))] == [0, at_its_float, 2]


def test_a_typed_piecewise_rule_runs_compiled_with_absences():
    draws = np.random.default_rng(2)
    forecasts, outcomes = draws.choice([0, 0.2, 0.3, 0.4, 1, np.nan], (60, 7)), draws.integers(0, 2, 60)
    options = {"learner": "pooled-wm", "rule": "Piecewise(((1 - r)*0.3, p > 0.3), (r*0.7, True))"}
    compiled, exact = (
        run(forecasts, outcomes, **options, **path) for path in ({"compiled": True}, {"arithmetic": "exact"})
    )
    assert compiled.predictions.tolist() == exact.predictions
    assert compiled.weights == pytest.approx({name: float(weight) for name, weight in exact.weights.items()})
