"""Rules with known answers, and an evaluation of formulas that shares nothing with the prover."""

import json
import re
from fractions import Fraction
from pathlib import Path

import mpmath
import sympy as sp

CASES = json.loads(Path(__file__).with_name("rules.json").read_text("utf-8"))
HIT = "(r*p + (1 - r)*(1 - p))"
p, r = sp.symbols("p r", real=True)


def tangent_loss(convex, slope):
    """The loss of Savage's construction, which is proper exactly when the function is convex."""
    return f"-({convex} + (r - p)*({slope}))"


def lying_pays(formula, kind, witness):
    values = {name: sp.Rational(value) for name, value in witness.parameters.items()}
    written = re.sub(r"([pr]) ?== ?([0-9./]+)", r"Eq(\1, \2)", formula)
    loss = sp.sympify(written, {"p": p, "r": r, **values}, rational=True) * (1 if kind == "loss" else -1)

    def risk(report):
        chances = [(outcome, chance) for outcome, chance in enumerate((1 - witness.belief, witness.belief)) if chance]
        return sum(_mpf(chance) * sp.lambdify(p, loss.subs(r, k), "mpmath")(_mpf(report)) for k, chance in chances)

    with mpmath.workdps(400):
        return risk(witness.report) < risk(witness.belief) - mpmath.mpf("1e-380")


def _mpf(value: Fraction):
    return mpmath.mpf(value.numerator) / value.denominator
