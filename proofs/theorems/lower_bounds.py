"""The lower bounds of Roughgarden and Schrijvers (2017), against Weighted Majority with ties going to 1.

Each instance is spelled out in its goal, and each outcome is the opposite of the learner's prediction.
"""

from .elementary import log_product, log_tangent, shrinks
from .incentives import EXPECTED, STANDARD, rounding_pays
from .tactics import Known, have, induction, release, suppose
from .theorem import Context, lemma, part_of, theorem
from .upper_bounds import PREDICTIONS, SPHERICAL, loss_of, weights

CONTRARY = PREDICTIONS["wm"], "r(t) = 1 - q(t)"
_ANY_UPDATE = "f(p(t, i), r(t))"
_POSITIVE_UPDATE = {"update": "forall(x, y, f(x, y) > 0)"}
_TRUE_LOSS = "m(0, i) = 0; m(t + 1, i) = m(t, i) + abs(belief(t, i) - r(t))"
_SELFISH = "p(t, i) = rho(belief(t, i))"
_BEST = "min(m(T, 0), m(T, 1))"


def _always_wrong(given: Context) -> Known:
    return induction("t", "M(t) == t", given.M, given.q, given.r)


def _positive(given: Context) -> Known:
    return induction("t", "w(t, i) > 0", given.w, given.update(x="p(t, i)", y="r(t)"))


def _joint_loss(given: Context, each_round: str, *because: Known) -> Known:
    """What the two experts lose together."""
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
        *(STANDARD, EXPECTED, "p(t, i) = i", *weights("2", _ANY_UPDATE), *CONTRARY),
        "belief(t, i) = r(t)*(1/2 - eps) if i == 0 else 1 - (1 - r(t))*(1/2 - eps)",
        _TRUE_LOSS,
    ),
    claim=f"{_BEST_REPORTS} and M(T) == T and M(T) >= 4*{_BEST} - 2*eps*T",
)
def proposition_13(given: Context) -> Known:
    binary = have("r(t) == 0 or r(t) == 1", given.q, given.r)
    sides = have(
        "implies(i == 0, belief(t, i) < 1/2) and implies(i == 1, belief(t, i) > 1/2)",
        given.belief,
        binary,
        given.margin,
    )
    inside = suppose("0 <= x <= 1")
    rounds = release(inside, given.use(rounding_pays, inside, b="belief(t, i)"))
    best = have(_BEST_REPORTS, rounds, sides, given.p)
    return best + _always_wrong(given)(t="T") + _joint_loss(given, "1/2 + eps", binary, given.margin)


def gap_instance(pairs: str) -> tuple[str, ...]:
    """Three experts report 1/2, 0 and 1 for that many pairs of rounds, and then 1, 0 and 1/2."""
    reports = f"(1/2 if i == 0 else i - 1) if t < 2*({pairs}) else (1 if i == 0 else (i - 1)/2)"
    return (f"p(t, i) = {reports}", *weights("3"), *CONTRARY, loss_of("1"))


_RATE = {"rate": "0 < eta <= 1/2"}
_ENDS = {
    "ends": "loss(0, 0) == 0 and loss(1, 1) == 0 and loss(1, 0) == 1 and loss(0, 1) == 1",
    "middle": "0 <= loss(1/2, 0) <= 1 and 0 <= loss(1/2, 1) <= 1",
}
_MU = "mu = (1 - loss(1/2, 0) - loss(1/2, 1))/2"
_LEAD = "log(w({0}, 0)) - log(w({0}, 1))"


@lemma(
    "log(u2) - log(v2) >= log(u) - log(v) + 2*mu*eta",
    given="u > 0 and v > 0 and 0 < eta <= 1/2 and 0 <= mu <= 1/2 and c >= 1 - eta + 2*mu*eta "
    "and u2 == u*c and v2 == v*(1 - eta)",
)
def _gains(given: Context) -> Known:
    factors = have("log(c) - log(1 - eta) >= 2*mu*eta", log_tangent(a="1 - eta", b="c"), given.premise)
    return given.premise + factors + log_product(a="u", b="c", c="u2") + log_product(a="v", b="1 - eta", c="v2")


@theorem(
    "The gap instance",
    "An expert who reports 1/2 for K pairs of rounds gains enough weight to mislead WM for k more, if 2μK ≥ (1 + η)·k.",
    given=_RATE | _ENDS | {"gap": "mu >= 0", "lengths": "2*mu*K >= (1 + eta)*k"},
    define=(_MU, *gap_instance("K")),
    claim="M(2*K + k) == 2*K + k and m(2*K + k) == K",
)
def gap(given: Context) -> Known:
    experts = "0", "1", "2"
    binary = have("r(t) == 0 or r(t) == 1", given.q, given.r)
    middle = "(loss(1/2, 0) if r(t) == 0 else loss(1/2, 1))"
    early = middle, "r(t)", "(1 - r(t))"
    late = "(1 - r(t))", "r(t)", middle
    moves = Known.of()
    for i, first, second in zip(experts, early, late, strict=True):
        factor = f"(1 - eta*({first} if t < 2*K else {second}))"
        moves += have(f"w(t + 1, {i}) == w(t, {i})*{factor}", (given.w.step + given.p)(i=i), binary, given.ends)
    positive, starts = Known.of(), given.w.base.each("i", *experts)
    for i, move in zip(experts, moves.facts, strict=True):
        positive += induction("t", f"w(t, {i}) > 0", starts, Known.of(move), binary, given.middle, given.rate)
    outcome = have(
        "r(t) == (0 if (w(t, 2) if t < 2*K else w(t, 0)) >= w(t, 1) else 1)",
        given.r + given.q + given.b + given.W + given.p.each("i", *experts) + positive,
    )
    charged = have("m(t + 1) == m(t) + r(t)", given.m, given.p(i="1"), binary)

    level = "t + 2 <= 2*K and w(t, 1) == w(t, 2)"
    pair = have(
        f"implies({level}, r(t) == 0 and r(t + 1) == 1)", outcome, outcome(t="t + 1"), moves, positive, given.rate
    )
    factor = "(1 - eta*loss(1/2, 0))*(1 - eta*loss(1/2, 1))"
    after = have(
        f"implies({level}, w(t + 1 + 1, 1) == w(t + 1 + 1, 2) == w(t, 1)*(1 - eta) "
        f"and w(t + 1 + 1, 0) == w(t, 0)*({factor}) and m(t + 1 + 1) == m(t) + 1)",
        pair + (moves + charged).each("t", "t", "t + 1"),
    )
    gains = _gains(u="w(t, 0)", v="w(t, 1)", u2="w(t + 1 + 1, 0)", v2="w(t + 1 + 1, 1)", c=factor)
    equation_3 = have(f"{factor} >= 1 - eta + 2*mu*eta and mu <= 1/2", given.mu, given.middle)
    two_rounds = have(
        f"implies({level}, w(t + 1 + 1, 1) == w(t + 1 + 1, 2) and m(t + 1 + 1) == m(t) + 1 "
        f"and {_LEAD.format('t + 1 + 1')} >= {_LEAD.format('t')} + 2*mu*eta)",
        after + gains + equation_3 + positive + given.rate + given.gap,
    )
    first_phase = induction(
        "j",
        f"implies(j <= K, w(2*j, 1) == w(2*j, 2) and m(2*j) == j and {_LEAD.format('2*j')} >= 2*mu*eta*j)",
        two_rounds(t="2*j") + starts + given.m.base,
    )

    leads = have(
        f"implies(t >= 2*K and {_LEAD.format('t')} >= 0, r(t) == 0)",
        outcome,
        positive,
        log_tangent(a="w(t, 0)", b="w(t, 1)"),
    )
    one_round = have(
        f"implies(t >= 2*K and {_LEAD.format('t')} >= 0, "
        f"m(t + 1) == m(t) and {_LEAD.format('t + 1')} >= {_LEAD.format('t')} - eta*(1 + eta))",
        leads + moves + charged + positive + shrinks(old="w(t, 0)", new="w(t + 1, 0)", z="eta") + given.rate,
    )
    enough = have(
        f"m(2*K) == K and {_LEAD.format('2*K')} >= eta*(1 + eta)*k", first_phase(j="K"), given.lengths, given.rate
    )
    second_phase = induction(
        "j",
        f"implies(j <= k, m(2*K + j) == K and {_LEAD.format('2*K + j')} >= eta*(1 + eta)*(k - j))",
        one_round(t="2*K + j") + enough + given.rate,
    )
    return second_phase(j="k") + _always_wrong(given)(t="2*K + k")


_ROUNDS = "2*(K*k) + k"
_GAP_BOUND = f"M({_ROUNDS}) == {_ROUNDS} and M({_ROUNDS}) >= (2 + 1/K)*m({_ROUNDS})"


@theorem(
    "RS Lemma 23",
    "Against WM with a normalised semi-symmetric rule, M ≥ (2 + 1/K)·m can be forced for any K ≥ 1/μ.",
    given=_RATE | _ENDS | {"ceiling": "K*mu >= 1"},
    define=(_MU, *gap_instance("K*k")),
    claim=_GAP_BOUND,
)
def lemma_23(given: Context) -> Known:
    return given.use(gap, given.ceiling, given.rate, K="K*k") + given.ceiling


@theorem(
    "RS Lemma 20",
    "Against WM with a normalised symmetric rule, M ≥ (2 + 1/K)·m can be forced for any K ≥ 1/γ.",
    given=_RATE
    | {
        "symmetric": "forall(x, loss(x, 0) == loss(1 - x, 1))",
        "normalised": "loss(0, 0) == 0 and loss(1, 0) == 1 and 0 <= loss(1/2, 0) <= 1",
        "ceiling": "K*gamma >= 1",
    },
    define=("gamma = 1/2 - loss(1/2, 0)", *gap_instance("K*k")),
    claim=_GAP_BOUND,
)
def lemma_20(given: Context) -> Known:
    mirrored = given.symmetric.each("x", "0", "1/2", "1")
    return given.use(lemma_23, mirrored, given.normalised, given.gamma, mu="gamma")


def corners(given: Context) -> Known:
    """A defined loss, at the reports that the gap instance uses."""
    return given.loss.each("x", "0", "1/2", "1").each("y", "0", "1")


@theorem(
    "RS Corollary 21",
    "Against WM with the spherical rule, M ≥ (2 + 1/5)·m can be forced.",
    given=_RATE,
    define=(SPHERICAL, *gap_instance("5*k")),
    claim="M(11*k) == 11*k and M(11*k) >= (2 + 1/5)*m(11*k)",
)
def corollary_21(given: Context) -> Known:
    return given.use(lemma_23, corners(given), K="5", mu="sqrt(2)/2 - 1/2")


@theorem(
    "RS Lemma 28",
    "If b₁ < b₂ and the best response has ρ(b₁) ≥ ρ(b₂), then M = T and M ≥ (2 + b₂ − b₁)·m can be forced on WM.",
    given=_POSITIVE_UPDATE | {"beliefs": "0 <= b1 < b2 <= 1", "falls": "rho(b1) >= rho(b2)"},
    define=(
        "b0 = 1 - (b1 + b2)/2",
        "belief(t, i) = b0 if i == 0 else b1 if w(t, 0)*rho(b0) + w(t, 1)*rho(b2) >= W(t)/2 else b2",
        *(_SELFISH, *weights("2", _ANY_UPDATE), *CONTRARY, _TRUE_LOSS),
    ),
    claim=f"M(T) == T and M(T) >= (2 + b2 - b1)*{_BEST}",
)
def lemma_28(given: Context) -> Known:
    both = (given.belief + given.p + _positive(given)).each("i", "0", "1")
    paired = have(
        "r(t) == 0 and belief(t, 1) == b1 or r(t) == 1 and belief(t, 1) == b2",
        both + given.falls + given.W + given.b + given.q + given.r,
    )
    joint = _joint_loss(given, "1 - (b2 - b1)/2", paired, given.b0, given.beliefs)
    return joint + _always_wrong(given)(t="T") + given.beliefs


@theorem(
    "RS Proposition 29, part 1",
    "If ρ(0) < ρ(1) do not lie on either side of 1/2, WM errs in every round while one expert never does.",
    given=_POSITIVE_UPDATE | {"rises": "rho(0) < rho(1)", "lopsided": "not rho(0) < 1/2 < rho(1)"},
    define=("belief(t, i) = i", _SELFISH, *weights("2", _ANY_UPDATE), *CONTRARY, _TRUE_LOSS),
    claim=f"M(T) == T and {_BEST} == 0",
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
    return (losses + _always_wrong(given))(t="T")


@theorem(
    "RS Proposition 29, part 2",
    "If ρ is strictly increasing and ρ(z) = 1/2 at some z ≠ 1/2, then M = T and M ≥ (2 + |z − 1/2|)·m can be forced.",
    given=_POSITIVE_UPDATE
    | {
        "rises": "forall(x, y, implies(0 <= x < y <= 1, rho(x) < rho(y)))",
        "crossing": "0 <= z <= 1 and z != 1/2 and rho(z) == 1/2",
    },
    define=("belief(t, i) = (z + 1/2)/2", _SELFISH, *weights("1", _ANY_UPDATE), *CONTRARY, _TRUE_LOSS),
    claim="M(T) == T and M(T) >= (2 + abs(z - 1/2))*m(T, 0)",
)
def proposition_29_shifted(given: Context) -> Known:
    hers = (given.belief + given.p + _positive(given))(i="0")
    sides = given.rises(x="z", y="(z + 1/2)/2") + given.rises(x="(z + 1/2)/2", y="z") + given.crossing
    outcome = have("r(t) == (0 if z < 1/2 else 1)", hers, sides, given.W, given.b, given.q, given.r)
    losses = induction(
        "t", "m(t, 0) == (1 - abs(z - 1/2))/2*t", (given.m + given.belief)(i="0"), outcome, given.crossing
    )
    return (losses + _always_wrong(given))(t="T") + given.crossing


@theorem(
    "RS Lemma 25, for c > d",
    "With an asymmetric strictly proper rule and c > d, WM's ratio is at least 2 + max((1 − c)/2c, d/4(1 − d)).",
    given={
        "asymmetry": "0 <= d < c <= 1 and (top0 == 1 and top1 == c - d or top0 == 1 - d and top1 == c)",
        "half": "l0 > 0 and l1 > 0 and l0 + l1 <= min(top0, top1)",
        "forced": "ratio >= 2.8 and ratio >= max(top0, top1)/min(l0, l1)",
    },
    claim="ratio >= 2 + max((1 - c)/(2*c), d/(4*(1 - d)))",
    missing="that the two ratios in its last premise can be forced, which is the general lower bound. The goal is "
    "only the arithmetic that follows, from the largest offset-free losses and those of the report 1/2",
)
def lemma_25(given: Context) -> Known:
    lopsided = have("ratio*min(top0, top1) >= 2*max(top0, top1) and ratio >= 2.8", given.half, given.forced)
    return lopsided + given.asymmetry


@theorem(
    "RS Theorem 30",
    "If ρ is continuous and strictly increasing with ρ(1/2) = 1/2, WM does not have no 2-regret.",
    given={"best": "forall(b, x, E(b, rho(b)) >= E(b, x))"},
    define=(EXPECTED, "g(x, y) = f(rho(x), y)"),
    claim="(1 - b)*g(b, 0) + b*g(b, 1) >= (1 - b)*g(x, 0) + b*g(x, 1)",
    missing="the instance. The goal is only that the rule composed with ρ is proper",
)
def theorem_30(given: Context) -> Known:
    return (
        given.best(x="rho(x)") + given.E.each("x", "rho(b)", "rho(x)") + given.g.each("x", "b", "x").each("y", "0", "1")
    )


@theorem(
    "RS Corollary 31",
    "Under the conditions of Theorem 17 or Theorem 27, no randomized weight-update learner has no 1-regret.",
    given={"means": "forall(t, 0 <= b(t) <= 1)"},
    define=(*CONTRARY, "M(0) = 0; M(t + 1) = M(t) + abs(b(t) - r(t))"),
    claim="M(T) >= T/2",
    missing="Theorems 17 and 27, and learners other than rwm. The goal is only that rwm loses at least half as much "
    "as WM on each instance here",
)
def corollary_31(given: Context) -> Known:
    return induction("t", "M(t) >= t/2", given.M, given.q, given.r)(t="T")


THEOREMS = (
    *(
        proposition_13,
        gap,
        lemma_23,
        lemma_20,
        corollary_21,
        lemma_28,
        proposition_29_unbounded,
        proposition_29_shifted,
    ),
    part_of(
        "RS Theorem 17",
        "No strictly proper rule gives WM no 2-regret.",
        lemma_23,
        "asymmetric rules, rates that fall over time, and other ways of breaking ties",
    ),
    lemma_25,
    part_of(
        "RS Theorem 27",
        "If ρ is continuous, or is not strictly increasing, WM does not have no 2-regret.",
        lemma_28,
        "the case of Theorem 30. The goal is that of Lemma 28, and Proposition 29 has the other cases",
    ),
    theorem_30,
    corollary_31,
)
