"""The solvers over K outcomes: each form of rule against an independent optimiser, and on the edges of its domain."""

from fractions import Fraction

import numpy as np
import pytest
from propriety import audit, run
from propriety.numeric.losses.loss_vectors import GENERAL, NORM, RUNNING_SUM, SUM, vector_losses
from scipy.optimize import minimize
from scipy.special import beta, betainc, xlogy

AGAINST_THE_REST = "-Sum(r[i]*log(p[i]) + (1 - r[i])*log(1 - p[i]))"
RANKED_LOG = "-Sum(R[i]*log(P[i]) + (1 - R[i])*log(1 - P[i]), (i, 1, K - 1))"
WAYS = [{"compiled": False}, {"compiled": True}, {"arithmetic": "mpmath", "precision": 25}]


def summed(binary):
    return lambda p: binary(p, np.eye(len(p))).sum(axis=1)


def ranked(binary):
    return lambda p: binary(p.cumsum()[:-1], np.tri(len(p)).T[:, :-1]).sum(axis=1)


def log_loss(p, r):
    return -xlogy(r, p) - xlogy(1 - r, 1 - p)


def symmetric_beta(a):
    return summed(lambda p, r: betainc(a + 1, a, abs(p - r)))


def flat_beta(p, r):
    """The loss whose weight is p⁶·(1 − p)⁸."""
    return (1 - r) * beta(8, 9) * betainc(8, 9, p) + r * beta(10, 7) * betainc(10, 7, 1 - p)


# Each rule has its parameters, its form, and its K losses written independently.
RULES = {
    "power": ({"k": "5/2"}, SUM, lambda p: 1.5 * (p**2.5).sum() - 2.5 * p**1.5),
    "symmetric-beta": ({"a": "0.7"}, SUM, symmetric_beta(0.7)),
    "beta": ({"a": "7", "b": "9"}, SUM, summed(flat_beta)),  # Its link is flat at 0, so its search differs.
    "winkler": (
        {"c": "0.3"},
        SUM,
        summed(lambda p, r: ((p - r) ** 2 - (0.3 - r) ** 2) / np.where(p < 0.3, 0.09, 0.49)),
    ),
    AGAINST_THE_REST: ({}, SUM, summed(log_loss)),
    RANKED_LOG: ({}, RUNNING_SUM, ranked(log_loss)),
    "7 + Sum((P[i] - R[i])^2 + 3*R[i], (i, 1, K - 1))": (
        {},
        RUNNING_SUM,
        lambda p: 7 + ranked(lambda p, r: (p - r) ** 2 + 3 * r)(p),
    ),
    "pseudo-spherical": ({"k": "3"}, NORM, lambda p: -(p**2) / (p**3).sum() ** (2 / 3)),
    "1 - p[y]/sqrt(Sum(p[i]^2))": ({}, NORM, lambda p: 1 - p / np.sqrt(p @ p)),
    "Sum(p[i]^2)^2*3/4 - p[y]*Sum(p[i]^2)": ({}, GENERAL, lambda p: 0.75 * (p @ p) ** 2 - p * (p @ p)),
    "Sum(i*(p[i] - r[i])^2)": ({}, GENERAL, summed(lambda p, r: np.arange(1, len(p) + 1) * (p - r) ** 2)),
}


def audited(rule, size):
    return audit(rule, parameters=RULES[rule][0], outcomes=size)


def targets(loss, forecasts, kappa):
    losses = np.array([loss(each) for each in forecasts])
    least = losses.min(axis=0)
    return least - np.log(np.exp(-kappa * (losses - least)).mean(axis=0)) / kappa


@pytest.mark.parametrize("rule", RULES)
def test_the_form_comes_from_the_proof_and_its_solver_finds_the_optimum(rule):
    (_, form, loss), facts = RULES[rule], audited(rule, 4)
    assert vector_losses(facts.rule, Fraction(1)).form == form
    for forecasts in np.random.default_rng(0).dirichlet(np.full(4, 0.7), (3, 3)):
        result = run([forecasts], [1], rule=facts)
        goal, issued = targets(loss, forecasts, float(result.kappa)), result.predictions[0]
        best = minimize(
            lambda p, goal=goal, kappa=float(result.kappa): kappa * p @ (goal - loss(p / p.sum())),
            forecasts.mean(axis=0),
            bounds=[(1e-12, 1)] * 4,
            constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
            tol=1e-14,
        )
        assert issued == pytest.approx(best.x, abs=1e-4)
        assert abs(issued - forecasts.mean(axis=0)).max() > 1e-3
        assert abs(result.learner_loss) == pytest.approx(abs(loss(issued)[1]), abs=1e-12)


@pytest.mark.parametrize("rule", [rule for rule, (_, form, _) in RULES.items() if form != GENERAL])
def test_with_many_outcomes_the_excess_is_level_wherever_the_forecast_is_positive(rule):
    loss, forecasts = RULES[rule][2], np.random.default_rng(1).dirichlet(np.ones(40), 4)
    result = run([forecasts], [0], rule=audited(rule, 40))
    issued = result.predictions[0]
    excess = loss(issued) - targets(loss, forecasts, float(result.kappa))
    assert issued.min() >= 0 and issued.sum() == pytest.approx(1, abs=1e-14)
    assert excess[issued > 0] == pytest.approx(excess.max(), abs=1e-11)


@pytest.mark.parametrize("rule", ["symmetric-beta", "beta", AGAINST_THE_REST, RANKED_LOG, "pseudo-spherical"])
def test_all_arithmetics_agree_at_vertices_on_faces_and_beside_tiny_rests(rule):
    forecasts = [
        [[0.2, 0.3, 0.5], [0.6, 0.1, 0.3], None],
        [[1, 1e-20, 1e-25], [1, 1e-30, 1e-18], [1, 0, 1e-40]],
        [[0, 0, 1], [0, 1, 0], [0, 0.5, 0.5]],
        [[1e-200, 0.5, 0.5], [1e-100, 0.2, 0.8], [3e-250, 0.9, 0.1]],
        [[0, 0, 1], [0, 0, 1], None],
    ]
    first, *others = results = [run(forecasts, [0, 0, 2, 1, 2], rule=audited(rule, 3), **way) for way in WAYS]
    assert list(first.predictions[4]) == [0, 0, 1]
    assert all(each.certificate.slack < 1e-12 for each in results)
    for other in others:
        assert np.array(other.predictions, float) == pytest.approx(first.predictions, abs=1e-11)
        assert float(other.learner_loss) == pytest.approx(first.learner_loss)


@pytest.mark.parametrize("rule", ["power", "pseudo-spherical"])
def test_experts_who_agree_are_followed_where_the_loss_is_too_flat_to_solve(rule):
    forecast = [0.9, 0.0999, 0.0001]
    issued = run([[forecast] * 2], [0], rule=audit(rule, parameters={"k": 9}, outcomes=3)).predictions[0]
    assert issued == pytest.approx(forecast, rel=1e-12)


@pytest.mark.parametrize("cost", [0.02, 0.3, 0.7])
def test_a_rule_of_steps_is_solved_at_its_jump_and_its_slack_is_measured(cost):
    def loss(p):
        return summed(lambda p, r: np.where(p > cost, (1 - r) * cost, r * (1 - cost)))(p)

    facts, slacks = audit("cost-weighted", parameters={"c": cost}, outcomes=3), []
    draws = np.random.default_rng(2)
    rivals = [(p, p @ loss(p)) for p in draws.dirichlet(np.full(3, 0.3), 500)]
    for forecasts in draws.dirichlet(np.full(3, 0.3), (10, 3)):
        result, goal = run([forecasts], [0], rule=facts, kappa=1), targets(loss, forecasts, 1)
        issued = result.predictions[0]
        assert issued @ (loss(issued) - goal) >= max(risk - p @ goal for p, risk in rivals) - 1e-12
        assert result.certificate.slack == pytest.approx(max(0, (loss(issued) - goal).max()), abs=1e-12)
        slacks.append(result.certificate.slack)
    assert 0 < max(slacks) <= 2 * cost * (1 - cost)


def test_an_enormous_target_does_not_blunt_the_search():
    forecasts = [[[1e-200, 0.5, 0.5], [1e-100, 0.2, 0.8]]]
    floats, precise = (run(forecasts, [1], rule="boosting", kappa=1, **way) for way in WAYS[::2])
    assert np.array(precise.predictions, float) == pytest.approx(floats.predictions, abs=1e-5)


@pytest.mark.parametrize("a", ["1/10", "2", "5.4", "8"])
def test_the_compiled_incomplete_beta_function_is_right_to_rounding(a):
    chances = np.concatenate([np.linspace(0, 1, 101), np.geomspace(1e-200, 0.01, 30)])
    forecasts = np.stack([chances, 1 - chances], axis=1)
    rule = audit("symmetric-beta", parameters={"a": a}, outcomes=2)
    result, loss = run([forecasts], [1], rule=rule, compiled=True), symmetric_beta(float(Fraction(a)))
    assert list(result.expert_losses.values()) == pytest.approx([loss(each)[1] for each in forecasts], abs=1e-13, rel=0)
