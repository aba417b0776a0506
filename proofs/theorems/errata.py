"""False statements in Roughgarden and Schrijvers (2017), or near it. Each goal is a counterexample."""

from functools import partial

from .elementary import exp_tangent, log_of_exp, log_tangent, units
from .incentives import EXPECTED, STRICTLY_PROPER, scores_at, written_out
from .lower_bounds import corners, gap, gap_instance
from .tactics import Known, add_up, have, induction, witness
from .theorem import Context, theorem
from .upper_bounds import BRIER, OUTCOMES, PREDICTIONS, REPORTS, loss_of, weights, wm

erratum = partial(theorem, is_erratum=True)

_C_AND_D = "c = 1 - max(f(0, 1), f(1, 0))", "d = 1 - min(f(0, 0), f(1, 1))"
_NORMALISED = "min(f(0, 1), f(1, 0)) == 0 and max(f(0, 0), f(1, 1)) == 1"
_OFFSET_BRIER = "f(x, y) = 1 - ((x - y)^2 + 10*y)/11"
_FAMILY_UPDATE = "(1 + eta*(f(p(t, i), r(t)) - 1))"  # Definition 15


def _asymmetry(given: Context) -> Known:
    return scores_at(given, "0", "1") + given.c + given.d


@erratum(
    "RS Corollary 10, as printed",
    "The update (1 − η(p − r))² is incentive compatible.",
    given={"rate": "0 < eta < 1"},
    define=("f(x, y) = (1 - eta*(x - y))^2", EXPECTED),
    claim="E(1/2, 0) > E(1/2, 1/2)",
)
def corollary_10(given: Context) -> Known:
    return written_out(given, "1/2", "0") + scores_at(given, "0", "1/2") + given.rate


@erratum(
    "RS Definition 24, that c > d",
    "Every normalised strictly proper rule has c > d.",
    define=(_OFFSET_BRIER, EXPECTED, *_C_AND_D),
    claim=f"{STRICTLY_PROPER} and {_NORMALISED} and c == 1/11 and d == 10/11",
)
def definition_24(given: Context) -> Known:
    return have(STRICTLY_PROPER, written_out(given), scores_at(given, "b", "x")) + _asymmetry(given)


@erratum(
    "RS Lemma 25 and Theorem 30, without c > d",
    "With any asymmetric strictly proper rule WM's ratio is at least 2 + max((1 − c)/2c, d/4(1 − d)), or in Theorem 30 "
    "at least 2 + max((1 − c)/4c, d/8(1 − d)).",
    given={"expert": "j < n", "rate": "0 < eta <= 1/10"} | REPORTS | OUTCOMES,
    define=(
        *(_OFFSET_BRIER, *_C_AND_D, *weights("n", _FAMILY_UPDATE), PREDICTIONS["wm"], loss_of("j")),
        "common(0) = 1; common(t + 1) = common(t)/(1 - 10*eta*r(t)/11)",
    ),
    claim="2 + max((1 - c)/(2*c), d/(4*(1 - d))) == 7 and 2 + max((1 - c)/(4*c), d/(8*(1 - d))) == 4.5 "
    "and M(T) <= 4.45*m(T) + 44*log(n)/eta",
)
def lemma_25(given: Context) -> Known:
    """The offset multiplies every weight alike, so once that is undone these are the weights of a Brier loss."""
    numbers = given.rate + given.outcomes
    loss, miss = "((p(t, i) - r(t))^2/(11 - 10*eta*r(t)))", "abs(p(t, i) - r(t))"
    each = have(f"0 <= {loss} <= {miss}/10 <= 1/10 and 44*{loss} >= 1 + 4*({miss} - 1/2)", numbers, given.reports)
    factor = have(
        f"{_FAMILY_UPDATE} == (1 - 10*eta*r(t)/11)*(1 - eta*{loss}) > 0",
        given.f(x="p(t, i)", y="r(t)"),
        numbers,
        given.reports,
    )
    undone = have(
        f"common(t + 1)*w(t + 1, i) == common(t)*w(t, i)*(1 - eta*{loss})", factor, given.w, given.common, numbers
    )
    common = induction("t", "common(t) > 0", given.common, numbers)
    positive = induction("t", "w(t, i) > 0", given.w, factor)
    total, reported = "sum(common(t)*w(t, i) for i in range(n))", "sum(common(t)*w(t, i)*p(t, i) for i in range(n))"
    plain = "sum(w(t, i) for i in range(n))"
    sums = add_up(f"{total} == common(t)*{plain} and {reported} == common(t)*sum(w(t, i)*p(t, i) for i in range(n))")
    some = add_up(f"{plain} >= 0 and (j >= n or {plain} > 0)", positive)
    mean = have(f"b(t) == {reported}/{total}", sums, some, common, given.expert, given.b, given.W)
    count = add_up("sum(1 for i in range(n)) == n")
    bound = given.use(
        wm,
        *(each + each(i="j"), undone + given.common.base, mean, count + given.expert),
        here="lambda t, i: 1",
        prior="lambda i: 1",
        belief="lambda t, i: p(t, i)",
        loss="lambda x, y: (x - y)^2/(11 - 10*eta*y)",
        w="lambda t, i: common(t)*w(t, i)",
        W=f"lambda t: {total}",
        A=f"lambda t, y: sum(common(t)*w(t, i)*((p(t, i) - y)^2/(11 - 10*eta*y)) for i in range(n))/{total}",
        rise="lambda y: 4",
        **{"B": "1/10", "top": "1/10", "C": "44"},
    )
    never_negative = induction("t", "m(t) >= 0", given.m)(t="T")
    ratio = have("M(T) <= 4.45*m(T) + 44*log(n)/eta", bound, count, never_negative, given.rate)
    return ratio + have("c == 1/11 and d == 10/11", _asymmetry(given))


@erratum(
    "RS Lemma 25, its instance",
    "In the proof's instance, after over c/(1 − c) pairs of rounds the expert with one more mistake is the heavier.",
    given={"either": "first == 0 or first == 1"},
    define=(
        *("f(x, y) = 1 - ((x - y)^2 + 0.9*y)/1.9", *_C_AND_D, "eta = 1/100", "p(t, i) = i"),
        *("r(0) = first; r(t + 1) = 1 - r(t)", weights("2", _FAMILY_UPDATE)[0]),
    ),
    claim="c > d and 3 > c/(1 - c) and (w(7, 1) < w(7, 0) and first == 0 or w(7, 0) < w(7, 1) and first == 1)",
)
def lemma_25_instance(given: Context) -> Known:
    outcomes = induction("t", "r(t) == 0 or r(t) == 1", given.r, given.either)
    updates = (given.w.step + given.p + given.f(x="p(t, i)", y="r(t)")).each("i", "0", "1") + given.eta + outcomes
    move = have(
        "w(t + 1, 0) == w(t, 0)*(1 if r(t) == 0 else 99/100) "
        "and w(t + 1, 1) == w(t, 1)*(189/190 if r(t) == 0 else 1891/1900)",
        updates,
    )
    seven_rounds = (move + given.r.step).each("t", *"0123456") + given.r.base + given.w.base.each("i", "0", "1")
    return seven_rounds + given.either + have("c == 10/19 and d == 9/19", _asymmetry(given))


@erratum(
    "RS Theorem 30, its semi-symmetric constant",
    "The printed constant 1/K, where K = ⌈1/μ⌉, is above 2 and so rules out no 2-regret. It lacks a '2 +'.",
    given={"ceiling": "K*mu >= 1"},
    claim="1/K <= 1",
)
def theorem_30(given: Context) -> Known:
    return given.ceiling + have("K == 0 or K >= 1")


@erratum(
    "RS Proposition 14, for unbounded rules",
    "Every strictly proper rule can be normalised to run from 0 to 1.",
    given={"image": "scale > 0"},
    define=("f(x, y) = log(x) if y == 1 else log(1 - x)", EXPECTED),
    claim="forall(b, x, implies(0 < b < 1 and 0 < x < 1 and x != b, E(b, b) > E(b, x))) "
    "and exists(x, 0 < x < 1 and shift + scale*f(x, 1) < 0)",
)
def proposition_14(given: Context) -> Known:
    """Tangents through the midpoint make Gibbs's inequality strict."""
    middle = "(b + x)/2"
    inside = "0 < b < 1 and 0 < x < 1"
    sides = Known.of()
    for honest, lie, mean in (("b", "x", f"({middle})"), ("(1 - b)", "(1 - x)", f"(1 - {middle})")):
        sides += have(
            f"implies({inside}, {honest}*(log({lie}) - log({honest})) <= {lie} - {honest} - (b - x)^2/(4*{mean}))",
            log_tangent(a=lie, b=mean) + log_tangent(a=mean, b=honest),
        )
    strict = have(
        f"forall(b, x, implies({inside} and x != b, E(b, b) > E(b, x)))",
        sides,
        written_out(given),
        scores_at(given, "b", "x"),
    )
    low = "-1 - abs(shift)/scale"
    facts = given.f(x=f"exp({low})", y="1") + log_of_exp(a=low) + exp_tangent(a="0", b=low) + units() + given.image
    return strict + witness("exists(x, 0 < x < 1 and shift + scale*f(x, 1) < 0)", f"exp({low})", facts)


@erratum(
    "RS section 7.2, that Lemma 20 is tight",
    "Lemma 20's instance cannot do much better than 2 + γ, which for the Brier rule is 2.25.",
    given={"rate": "0 < eta <= 1/100"},
    define=(BRIER, *gap_instance("21*k")),
    claim="M(52*k) == 52*k and M(52*k) >= 2.47*m(52*k)",
)
def lemma_20(given: Context) -> Known:
    return given.use(gap, corners(given), given.rate, K="21*k", k="10*k", mu="1/4")


@erratum(
    "RS Theorem 33, its pointwise step",
    "Each expert's Brier loss has s² ≥ s/2.62.",
    claim="exists(s, 0 <= s <= 1 and s^2 < s/2.62)",
)
def pointwise_step(given: Context) -> Known:
    return witness("exists(s, 0 <= s <= 1 and s^2 < s/2.62)", "1/10")


@erratum(
    "RS Theorems 12 and 33, for η = O(1/√T)",
    "The guarantees hold for any η = O(1/√T). Here η ≤ 1/8T, and the learner is WM, or θ-RWM with θ = 0.382.",
    given={
        "rate": "eta > 0 and 8*eta*T <= 1 and T >= 1",
        "ends": "loss(0, 0) == 0 and loss(1, 0) == 1",
        "learner": "forall(t, implies(b(t) > 0.618, q(t) == 1))",
    },
    define=("r(t) = 0", "p(t, i) = 0 if i == 0 else 1", *weights("3"), loss_of("0")),
    claim="M(T) == T and m(T) == 0",
)
def slow_rate(given: Context) -> Known:
    """Two experts who are always wrong never lose their majority over one who is always right."""
    game = given.r + given.ends + given.rate
    right = induction("t", "w(t, 0) == 1 and m(t) == 0", (given.w + given.p)(i="0"), given.m, game)
    wrong = induction("t", "implies(i >= 1, 1 - t*eta <= w(t, i) <= 1)", given.w, given.p, game)
    heavy = have("implies(i >= 1 and t <= T, w(t, i) >= 7/8)", wrong, given.rate).each("i", "1", "2")
    outvoted = have("implies(t <= T, b(t) > 0.618)", right, heavy, given.b, given.W, given.p.each("i", "0", "1", "2"))
    return (induction("t", "implies(t <= T, M(t) == t)", outvoted, given.learner, given.M, given.r) + right)(t="T")


@erratum(
    "RS Proposition 9, read as collusion-proof",
    "Under a strictly proper rule, no group can gain on every outcome by misreporting together.",
    given={"outcome": "y == 0 or y == 1"},
    define=(BRIER,),
    claim="loss(0.2, y) + loss(0.8, y) == 0.68 and loss(1/2, y) + loss(1/2, y) == 0.5",
)
def collusion(given: Context) -> Known:
    return given.loss.each("x", "0.2", "0.8", "1/2") + given.outcome


@erratum(
    "RS greedy instance, as printed",
    "The second punishing round has b₀ = 0, b₁ = 1/2 and b₀ = 1.",
    claim="not (b0 == 0 and b1 == 1/2 and b0 == 1)",
)
def greedy(given: Context) -> Known:
    return have("not (b0 == 0 and b0 == 1)")


@erratum(
    "rwm is truthful for shares",
    "With a proper rule, honesty maximises an expert's expected share of the weight. Here she believes 1/2, and "
    "an equal reports 1.",
    define=("f(x, y) = 1 - (x - y)^2/2", "share(x, y) = f(x, y)/(f(x, y) + f(1, y))"),
    claim="share(0.51, 0) + share(0.51, 1) > share(1/2, 0) + share(1/2, 1)",
)
def shares(given: Context) -> Known:
    return given.share.each("x", "0.51", "1/2").each("y", "0", "1") + scores_at(given, "0.51", "1/2", "1")


THEOREMS = (
    *(corollary_10, definition_24, lemma_25, lemma_25_instance, theorem_30, proposition_14, lemma_20),
    *(pointwise_step, slow_rate, collusion, greedy, shares),
)
