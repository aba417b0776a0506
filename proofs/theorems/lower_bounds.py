"""The lower bounds of Roughgarden and Schrijvers (2017).

Each instance is spelled out in its goal, and each outcome is the opposite of the learner's prediction. Where Weighted
Majority may break ties in any way, tie(t) is what it would predict on a tie in round t. An instance leaves nothing to
chance, so every deterministic way of breaking ties gives such a sequence.
"""

from .elementary import log_product, log_tangent, shrinks
from .incentives import (
    BRIER_LOSS,
    EXPECTED,
    STANDARD,
    rounding_pays,
)
from .tactics import Known, have, induction, release, suppose
from .theorem import Context, Example, lemma, theorem
from .upper_bounds import PREDICTIONS, SPHERICAL, loss_of, weights

_CONTRARY = "r(t) = 1 - q(t)"
WM_WITH_ANY_TIES = "q(t) = tie(t) if b(t) == 1/2 else 1 if b(t) > 1/2 else 0"
TIES = {"ties": "forall(t, tie(t) == 0 or tie(t) == 1)"}
TIES_TO_ZERO = {"tie": "lambda t: 0"}  # for examples
C_AND_D = "c = 1 - max(f(0, 1), f(1, 0))", "d = 1 - min(f(0, 0), f(1, 1))"  # Definition 24
NORMALISED = "min(f(0, 1), f(1, 0)) == 0 and max(f(0, 0), f(1, 1)) == 1"
_ANY_UPDATE = "f(p(t, i), r(t))"
_POSITIVE_UPDATE = {"update": "forall(x, y, f(x, y) > 0)"}
_TRUE_LOSS = "m(0, i) = 0; m(t + 1, i) = m(t, i) + abs(belief(t, i) - r(t))"
_SELFISH = "p(t, i) = rho(belief(t, i))"
_BEST = "min(m(T, 0), m(T, 1))"
_HEDGE = "lambda x, y: exp(-abs(x - y))"  # a positive update, for examples


def _binary(given: Context, *because: Known) -> Known:
    """Prove that each outcome is 0 or 1."""
    return have("r(t) == 0 or r(t) == 1", given.q, given.r, *because)


def _always_wrong(given: Context, binary: Known) -> Known:
    """Prove that the learner loses 1 in every round."""
    return induction("t", "M(t) == t", given.M, given.r, binary)


def _positive(given: Context) -> Known:
    return induction("t", "w(t, i) > 0", given.w, given.update(x="p(t, i)", y="r(t)"))


def _joint_loss(given: Context, each_round: str, *because: Known) -> Known:
    """Prove that the two experts together lose `each_round` times T."""
    invariant = f"m(t, 0) + m(t, 1) == ({each_round})*t"
    return induction("t", invariant, given.m.each("i", "0", "1"), given.belief.each("i", "0", "1"), *because)(t="T")


_BEST_REPORTS = (
    "forall(t, i, x, implies((i == 0 or i == 1) and 0 <= x <= 1 and x != p(t, i), "
    "E(belief(t, i), p(t, i)) > E(belief(t, i), x)))"
)


@theorem(
    "RS Proposition 13",
    "Against WM with the standard update, two selfish experts, each making her one best report, force M = T and "
    "M ≥ 4m − 2εT, for any ε in (0, 1/2).",
    given={"rate": "0 < eta < 1", "margin": "0 < eps < 1/2"},
    define=(
        *(STANDARD, EXPECTED, "p(t, i) = i", *weights("2", _ANY_UPDATE), PREDICTIONS["wm"], _CONTRARY),
        "belief(t, i) = r(t)*(1/2 - eps) if i == 0 else 1 - (1 - r(t))*(1/2 - eps)",
        _TRUE_LOSS,
    ),
    claim=f"{_BEST_REPORTS} and M(T) == T and M(T) >= 4*{_BEST} - 2*eps*T",
    example=Example({"T": "10", "eta": "1/4", "eps": "1/100"}),
)
def proposition_13(given: Context) -> Known:
    binary = _binary(given)
    sides = have(
        "implies(i == 0, belief(t, i) < 1/2) and implies(i == 1, belief(t, i) > 1/2)",
        given.belief,
        binary,
        given.margin,
    )
    inside = suppose("0 <= x <= 1")
    rounds = release(inside, given.use(rounding_pays, inside, b="belief(t, i)"))
    best = have(_BEST_REPORTS, rounds, sides, given.p)
    return best + _always_wrong(given, binary)(t="T") + _joint_loss(given, "1/2 + eps", binary, given.margin)


def gap_instance(pairs: str) -> tuple[str, ...]:
    """Return the definitions of a game: three experts report 1/2, 0 and 1 for some pairs of rounds, then 1, 0 and 1/2.

    The update is that of Definition 15, whose factor a scales all weights alike.
    """
    reports = f"(1/2 if i == 0 else i - 1) if t < 2*({pairs}) else (1 if i == 0 else (i - 1)/2)"
    return (
        f"p(t, i) = {reports}",
        *weights("3", "(a*(1 - eta*loss(p(t, i), r(t))))"),
        WM_WITH_ANY_TIES,
        _CONTRARY,
        loss_of("1"),
    )


_RATE = {"rate": "0 < eta <= 1/2", "scale": "a > 0"}
_ENDS = {
    "ends": "loss(0, 0) == 0 and loss(1, 1) == 0 and loss(1, 0) == 1 and loss(0, 1) == 1",
    "middle": "0 <= loss(1/2, 0) <= 1 and 0 <= loss(1/2, 1) <= 1",
}
_MU = "mu = (1 - loss(1/2, 0) - loss(1/2, 1))/2"
_LEAD = "log(w({0}, 0)) - log(w({0}, 1))"  # how far expert 0 is ahead of expert 1, in the round that is filled in


@lemma(
    "log(u2) - log(v2) >= log(u) - log(v) + 2*mu*eta",
    given="u > 0 and v > 0 and 0 < eta <= 1/2 and 0 <= mu <= 1/2 and c >= 1 - eta + 2*mu*eta "
    "and u2 == u*c and v2 == v*(1 - eta)",
)
def _gains(given: Context) -> Known:
    factors = have("log(c) - log(1 - eta) >= 2*mu*eta", log_tangent(a="1 - eta", b="c"), given.premise)
    return given.premise + factors + log_product(a="u", b="c", c="u2") + log_product(a="v", b="1 - eta", c="v2")


@lemma("log(u*c) - log(v*c) == log(u) - log(v)", given="u > 0 and v > 0 and c > 0")
def _scaled(given: Context) -> Known:
    return given.premise + log_product(a="u", b="c", c="u*c") + log_product(a="v", b="c", c="v*c")


@theorem(
    "The gap instance",
    "An expert who reports 1/2 for K pairs of rounds gains enough weight to mislead WM for k more, if 2μK ≥ (1 + η)·k.",
    given=_RATE | TIES | _ENDS | {"gap": "mu >= 0", "lengths": "2*mu*K >= (1 + eta)*k"},
    define=(_MU, *gap_instance("K")),
    claim="M(2*K + k) == 2*K + k and m(2*K + k) == K",
    example=Example(
        {"K": "3", "k": "1", "a": "1", "eta": "1/2", "loss": BRIER_LOSS} | TIES_TO_ZERO,
        {"gap": lambda given: given.mu, "lengths": lambda given: given.mu},
    ),
)
def gap(given: Context) -> Known:
    """The first expert gains 2μη in log weight on the second in each pair of rounds, then loses at
    most η(1 + η) a round.
    """
    experts, numbers = ("0", "1", "2"), given.rate + given.scale
    binary = _binary(given, given.ties)
    middle = "(loss(1/2, 0) if r(t) == 0 else loss(1/2, 1))"
    early = middle, "r(t)", "(1 - r(t))"
    late = "(1 - r(t))", "r(t)", middle
    moves = Known.of()
    for i, first, second in zip(experts, early, late, strict=True):
        factor = f"(a*(1 - eta*({first} if t < 2*K else {second})))"
        moves += have(f"w(t + 1, {i}) == w(t, {i})*{factor}", (given.w.step + given.p)(i=i), binary, given.ends)
    positive, starts = Known.of(), given.w.base.each("i", *experts)
    for i, move in zip(experts, moves.facts, strict=True):
        positive += induction("t", f"w(t, {i}) > 0", starts, Known.of(move), binary, given.middle, numbers)
    for_one = "(w(t, 2) if t < 2*K else w(t, 0))"
    outcome = have(
        f"implies({for_one} > w(t, 1), r(t) == 0) and implies({for_one} < w(t, 1), r(t) == 1)",
        given.r + given.q + given.b + given.W + given.p.each("i", *experts) + positive,
    )
    charged = have("m(t + 1) == m(t) + r(t)", given.m, given.p(i="1"), binary)

    level = "t + 2 <= 2*K and w(t, 1) == w(t, 2)"
    pair = have(
        f"implies({level}, r(t) == 0 and r(t + 1) == 1 or r(t) == 1 and r(t + 1) == 0)",
        binary + outcome(t="t + 1") + moves + positive + numbers,
    )
    factor = "(1 - eta*loss(1/2, 0))*(1 - eta*loss(1/2, 1))"
    after = have(
        f"implies({level}, w(t + 1 + 1, 1) == w(t + 1 + 1, 2) == w(t, 1)*a^2*(1 - eta) "
        f"and w(t + 1 + 1, 0) == w(t, 0)*a^2*({factor}) and m(t + 1 + 1) == m(t) + 1)",
        pair + (moves + charged).each("t", "t", "t + 1"),
    )
    gains = _gains(u="w(t, 0)*a^2", v="w(t, 1)*a^2", u2="w(t + 1 + 1, 0)", v2="w(t + 1 + 1, 1)", c=factor)
    gains += _scaled(u="w(t, 0)", v="w(t, 1)", c="a^2")
    equation_3 = have(f"{factor} >= 1 - eta + 2*mu*eta and mu <= 1/2", given.mu, given.middle)
    two_rounds = have(
        f"implies({level}, w(t + 1 + 1, 1) == w(t + 1 + 1, 2) and m(t + 1 + 1) == m(t) + 1 "
        f"and {_LEAD.format('t + 1 + 1')} >= {_LEAD.format('t')} + 2*mu*eta)",
        after + gains + equation_3 + positive + numbers + given.gap,
    )
    first_phase = induction(
        "j",
        f"implies(j <= K, w(2*j, 1) == w(2*j, 2) and m(2*j) == j and {_LEAD.format('2*j')} >= 2*mu*eta*j)",
        two_rounds(t="2*j") + starts + given.m.base,
    )

    leads = have(
        f"implies(t >= 2*K and {_LEAD.format('t')} > 0, r(t) == 0)",
        outcome,
        positive,
        log_tangent(a="w(t, 0)", b="w(t, 1)"),
    )
    fades = have(
        f"implies(t >= 2*K and r(t) == 0, {_LEAD.format('t + 1')} >= {_LEAD.format('t')} - eta*(1 + eta))",
        shrinks(old="w(t, 0)*a", new="w(t + 1, 0)", z="eta") + _scaled(u="w(t, 0)", v="w(t, 1)", c="a"),
        Known(moves.facts[:2]) + positive + numbers,
    )
    one_round = have(
        f"implies(t >= 2*K and {_LEAD.format('t')} > 0, "
        f"m(t + 1) == m(t) and {_LEAD.format('t + 1')} >= {_LEAD.format('t')} - eta*(1 + eta))",
        leads + fades + charged,
    )
    enough = have(
        f"m(2*K) == K and {_LEAD.format('2*K')} >= eta*(1 + eta)*k", first_phase(j="K"), given.lengths, given.rate
    )
    second_phase = induction(
        "j",
        f"implies(j <= k, m(2*K + j) == K and {_LEAD.format('2*K + j')} >= eta*(1 + eta)*(k - j))",
        one_round(t="2*K + j") + enough + given.rate,
    )
    return second_phase(j="k") + _always_wrong(given, binary)(t="2*K + k")


_ROUNDS = "2*(K*k) + k"
_GAP_BOUND = f"M({_ROUNDS}) == {_ROUNDS} and M({_ROUNDS}) >= (2 + 1/K)*m({_ROUNDS})"
_BRIER_GAP = {"K": "4", "k": "2", "a": "1", "eta": "1/4", "loss": BRIER_LOSS} | TIES_TO_ZERO


@theorem(
    "RS Lemma 23",
    "Against WM with a normalised semi-symmetric rule, however it breaks ties, M ≥ (2 + 1/K)·m can be forced for any "
    "whole K with K·μ ≥ 1.",
    given=_RATE | TIES | _ENDS | {"ceiling": "K*mu >= 1"},
    define=(_MU, *gap_instance("K*k")),
    claim=_GAP_BOUND,
    example=Example(_BRIER_GAP, {"ceiling": lambda given: given.mu}),
)
def lemma_23(given: Context) -> Known:
    return given.use(gap, given.ceiling, given.rate, K="K*k") + given.ceiling


@theorem(
    "RS Lemma 20",
    "Against WM with a normalised symmetric rule, however it breaks ties, M ≥ (2 + 1/K)·m can be forced for any "
    "whole K with K·γ ≥ 1.",
    given=_RATE
    | TIES
    | {
        "symmetric": "forall(x, loss(x, 0) == loss(1 - x, 1))",
        "normalised": "loss(0, 0) == 0 and loss(1, 0) == 1 and 0 <= loss(1/2, 0) <= 1",
        "ceiling": "K*gamma >= 1",
    },
    define=("gamma = 1/2 - loss(1/2, 0)", *gap_instance("K*k")),
    claim=_GAP_BOUND,
    example=Example(_BRIER_GAP, {"ceiling": lambda given: given.gamma}),
)
def lemma_20(given: Context) -> Known:
    mirrored = given.symmetric.each("x", "0", "1/2", "1")
    return given.use(lemma_23, mirrored, given.normalised, given.gamma, mu="gamma")


def corners(given: Context) -> Known:
    """Return the definition of the loss at the reports that the gap instance uses."""
    return given.loss.each("x", "0", "1/2", "1").each("y", "0", "1")


@theorem(
    "RS Corollary 21",
    "Against WM with the spherical rule, M ≥ (2 + 1/5)·m can be forced.",
    given=_RATE | TIES,
    define=(SPHERICAL, *gap_instance("5*k")),
    claim="M(11*k) == 11*k and M(11*k) >= (2 + 1/5)*m(11*k)",
    example=Example({"k": "2", "a": "1", "eta": "1/4"} | TIES_TO_ZERO),
)
def corollary_21(given: Context) -> Known:
    return given.use(lemma_23, corners(given), K="5", mu="sqrt(2)/2 - 1/2")


# decide(t, x) is the learner's prediction in round t, were the weighted mean report x.
_FOLLOWS_THE_MEAN = {
    "decides": "forall(t, x, decide(t, x) == 0 or decide(t, x) == 1)",
    "monotone": "forall(t, x, y, implies(x <= y, decide(t, x) <= decide(t, y)))",
}
NOT_INCREASING = {"beliefs": "0 <= b1 < b2 <= 1", "falls": "rho(b1) >= rho(b2)"}
_MEAN_WITH_B2 = "(w(t, 0)*rho(b0) + w(t, 1)*rho(b2))/W(t)"
_REVERSAL = (
    "b0 = 1 - (b1 + b2)/2",
    f"belief(t, i) = b0 if i == 0 else b1 if decide(t, {_MEAN_WITH_B2}) == 1 else b2",
    *(_SELFISH, *weights("2", "f(t, p(t, i), r(t))"), "q(t) = decide(t, b(t))", _CONTRARY, _TRUE_LOSS),
)
_ROUNDING_EXPERTS = Example(
    {"T": "10", "b1": "0", "b2": "1/4", "f": "lambda t, x, y: exp(-abs(x - y)/(t + 1))"}
    | {"rho": "lambda x: 1 if x >= 1/2 else 0", "decide": "lambda t, x: 1 if x > 1/2 else 0"}
)


@theorem(
    "RS Lemma 28, for monotone learners",
    "If b₁ < b₂ and the best response has ρ(b₁) ≥ ρ(b₂), then M = T and M ≥ (2 + b₂ − b₁)·m can be forced on any "
    "learner whose prediction of 0 or 1 never falls as the weighted mean report rises. That includes WM, however it "
    "breaks ties, and an update that changes over time. The paper says 'every deterministic algorithm', and argues "
    "for WM.",
    given={"update": "forall(t, x, y, f(t, x, y) > 0)"} | NOT_INCREASING | _FOLLOWS_THE_MEAN,
    define=_REVERSAL,
    claim=f"M(T) == T and M(T) >= (2 + b2 - b1)*{_BEST}",
    example=_ROUNDING_EXPERTS,
)
def lemma_28(given: Context) -> Known:
    """The belief b₁ can only raise the mean report, so it keeps a prediction of 1."""
    binary = _binary(given, given.decides(x="b(t)"))
    both = (given.belief + given.p + _positive(given)).each("i", "0", "1")
    mean = have(
        f"b(t) >= {_MEAN_WITH_B2} and (decide(t, {_MEAN_WITH_B2}) == 1 or b(t) == {_MEAN_WITH_B2})",
        both + given.falls + given.W + given.b,
    )
    paired = have(
        "r(t) == 0 and belief(t, 1) == b1 or r(t) == 1 and belief(t, 1) == b2",
        mean + given.monotone(x=_MEAN_WITH_B2, y="b(t)") + binary + given.belief(i="1") + given.q + given.r,
    )
    joint = _joint_loss(given, "1 - (b2 - b1)/2", paired, given.b0, given.beliefs)
    return joint + _always_wrong(given, binary)(t="T") + given.beliefs


@theorem(
    "RS Proposition 29, part 1",
    "If ρ(0) < ρ(1) do not lie on either side of 1/2, WM errs in every round while one expert never does. "
    "No tie arises.",
    given=_POSITIVE_UPDATE | {"rises": "rho(0) < rho(1)", "lopsided": "not rho(0) < 1/2 < rho(1)"},
    define=("belief(t, i) = i", _SELFISH, *weights("2", _ANY_UPDATE), WM_WITH_ANY_TIES, _CONTRARY, _TRUE_LOSS),
    claim=f"M(T) == T and {_BEST} == 0",
    example=Example({"T": "10", "f": _HEDGE, "rho": "lambda x: (1 + x)/2"} | TIES_TO_ZERO),
)
def proposition_29_unbounded(given: Context) -> Known:
    both = (given.belief + given.p + _positive(given)).each("i", "0", "1")
    always = "(0 if rho(0) >= 1/2 else 1)"
    outcome = have(f"r(t) == {always}", both, given.rises, given.lopsided, given.W, given.b, given.q, given.r)
    losses = induction(
        "t",
        f"m(t, 0) == {always}*t and m(t, 1) == (1 - {always})*t",
        (given.m + given.belief).each("i", "0", "1"),
        outcome,
    )
    return (losses + _always_wrong(given, outcome))(t="T")


@theorem(
    "RS Proposition 29, part 2",
    "If ρ is strictly increasing and ρ(z) = 1/2 at some z ≠ 1/2, then M = T and M ≥ (2 + |z − 1/2|)·m can be forced "
    "on WM. No tie arises.",
    given=_POSITIVE_UPDATE
    | {
        "rises": "forall(x, y, implies(0 <= x < y <= 1, rho(x) < rho(y)))",
        "crossing": "0 <= z <= 1 and z != 1/2 and rho(z) == 1/2",
    },
    define=(
        "belief(t, i) = (z + 1/2)/2",
        _SELFISH,
        *weights("1", _ANY_UPDATE),
        WM_WITH_ANY_TIES,
        _CONTRARY,
        _TRUE_LOSS,
    ),
    claim="M(T) == T and M(T) >= (2 + abs(z - 1/2))*m(T, 0)",
    example=Example({"T": "10", "f": _HEDGE, "rho": "lambda x: 2*x/(1 + x)", "z": "1/3"} | TIES_TO_ZERO),
)
def proposition_29_shifted(given: Context) -> Known:
    hers = (given.belief + given.p + _positive(given))(i="0")
    sides = given.rises(x="z", y="(z + 1/2)/2") + given.rises(x="(z + 1/2)/2", y="z") + given.crossing
    outcome = have("r(t) == (0 if z < 1/2 else 1)", hers, sides, given.W, given.b, given.q, given.r)
    losses = induction(
        "t", "m(t, 0) == (1 - abs(z - 1/2))/2*t", (given.m + given.belief)(i="0"), outcome, given.crossing
    )
    return (losses + _always_wrong(given, outcome))(t="T") + given.crossing


THEOREMS = (
    *(proposition_13, gap, lemma_23, lemma_20, corollary_21),
    *(lemma_28, proposition_29_unbounded, proposition_29_shifted),
)
