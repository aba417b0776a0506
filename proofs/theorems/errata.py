"""Errata in Roughgarden and Schrijvers (2017), each with the paper's own words.

An error changes a result or its proof, and its goal is a counterexample. A slip of the pen has an evident correction,
and a matter of wording is right as the authors meant it. Their goals show only why the words cannot be taken literally.
"""

from .elementary import exp_tangent, log_of_exp, log_tangent, units
from .incentives import BRIER_LOSS, EXPECTED, STRICTLY_PROPER, scores_at, written_out
from .lower_bounds import C_AND_D, NORMALISED, TIES, TIES_TO_ZERO, corners, gap, gap_instance
from .tactics import Known, add_up, have, induction, witness
from .theorem import ERROR, SLIP, WORDING, Context, Example, Passage, theorem
from .upper_bounds import BRIER, GAME, OUTCOMES, PREDICTIONS, REPORTS, loss_of, weights, wm

_OFFSET_BRIER = "f(x, y) = 1 - ((x - y)^2 + 10*y)/11"
_FAMILY_UPDATE = "(1 + eta*(f(p(t, i), r(t)) - 1))"  # Definition 15


def _asymmetry(given: Context) -> Known:
    return scores_at(given, "0", "1") + given.c + given.d


@theorem(
    "RS Corollary 10, as printed",
    "Read 1 − η(p − r)², as the proof does. Under the printed update, the belief 1/2 does better to report 0.",
    kind=SLIP,
    passage=Passage("Corollary 10", "w^(t+1) = (1 − η(p − r))²·w^(t) is incentive compatible"),
    example=Example({"eta": "1/4"}),
    given={"rate": "0 < eta < 1"},
    define=("f(x, y) = (1 - eta*(x - y))^2", EXPECTED),
    claim="E(1/2, 0) > E(1/2, 1/2)",
)
def corollary_10(given: Context) -> Known:
    return written_out(given, "1/2", "0") + scores_at(given, "0", "1/2") + given.rate


@theorem(
    "RS Definition 24, that c > d",
    "Properness does not give c > d. The Brier loss plus 10r, normalised, is strictly proper and has c < d.",
    kind=ERROR,
    passage=Passage(
        "appendix A.3, of Definition 24",
        "c > d (since correctly reporting 1 needs to score higher than reporting 0 when 1 materialized)",
    ),
    define=(_OFFSET_BRIER, EXPECTED, *C_AND_D),
    claim=f"{STRICTLY_PROPER} and {NORMALISED} and c == 1/11 and d == 10/11",
)
def definition_24(given: Context) -> Known:
    return have(STRICTLY_PROPER, written_out(given), scores_at(given, "b", "x")) + _asymmetry(given)


@theorem(
    "RS Lemma 25, and the constant in Theorem 30's proof, without c > d",
    "For that same rule, Lemma 25's bound is 7, and the one that ends the proof of Theorem 30 is 4.5. Yet WM's ratio "
    "is at most 4.45, at any rate up to 1/10.",
    kind=ERROR,
    passage=Passage(
        "appendix A.3, last sentence",
        "the loss with respect to the best expert in hindsight of an algorithm with any asymmetric strictly proper "
        "scoring rule is 2 + max{(1 − c)/2c, d/4(1 − d)}",
    ),
    example=Example(GAME),
    given={"expert": "j < n", "rate": "0 < eta <= 1/10"} | REPORTS | OUTCOMES,
    define=(
        *(_OFFSET_BRIER, *C_AND_D, *weights("n", _FAMILY_UPDATE), PREDICTIONS["wm"], loss_of("j")),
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


@theorem(
    "RS Lemma 25, its instance",
    "The Brier loss plus 0.9r has c > d, and allows t = 0, 1 or 2. After each of those 2t + 1 alternating outcomes, "
    "whichever comes first, the expert with one more mistake has the lower weight.",
    kind=ERROR,
    passage=Passage(
        "appendix A.3",
        "after 2t + 1 time steps for some t ≤ c/(1 − c) + 1, expert e₀ will have one more mistake than expert e₁, but "
        "still have a higher weight",
    ),
    example=Example({"first": "1"}),
    given={"either": "first == 0 or first == 1"},
    define=(
        *("f(x, y) = 1 - ((x - y)^2 + 0.9*y)/1.9", *C_AND_D, "eta = 1/100", "p(t, i) = i"),
        *("r(0) = first; r(t + 1) = 1 - r(t)", weights("2", _FAMILY_UPDATE)[0]),
    ),
    claim="c > d and c/(1 - c) + 1 < 3 "
    "and implies(first == 0, w(1, 1) < w(1, 0) and w(3, 1) < w(3, 0) and w(5, 1) < w(5, 0)) "
    "and implies(first == 1, w(1, 0) < w(1, 1) and w(3, 0) < w(3, 1) and w(5, 0) < w(5, 1))",
)
def lemma_25_instance(given: Context) -> Known:
    outcomes = induction("t", "r(t) == 0 or r(t) == 1", given.r, given.either)
    updates = (given.w.step + given.p + given.f(x="p(t, i)", y="r(t)")).each("i", "0", "1") + given.eta + outcomes
    move = have(
        "w(t + 1, 0) == w(t, 0)*(1 if r(t) == 0 else 99/100) "
        "and w(t + 1, 1) == w(t, 1)*(189/190 if r(t) == 0 else 1891/1900)",
        updates,
    )
    five_rounds = (move + given.r.step).each("t", *"01234") + given.r.base + given.w.base.each("i", "0", "1")
    return five_rounds + given.either + have("c == 10/19 and d == 9/19", _asymmetry(given))


@theorem(
    "RS Theorem 30, its semi-symmetric constant",
    "Read 2 + 1/⌈1/μ⌉, as in Lemma 23. The printed constant is at most 1, which is too weak for the theorem.",
    kind=SLIP,
    passage=Passage(
        "appendix A.4", "the loss of the algorithm is at least 1/⌈1/μ⌉ times that of the best expert in hindsight"
    ),
    example=Example({"K": "4", "mu": "1/4"}),
    given={"ceiling": "K*mu >= 1"},
    claim="1/K <= 1",
)
def theorem_30(given: Context) -> Known:
    return given.ceiling + have("K == 0 or K >= 1")


@theorem(
    "RS Proposition 14, for unbounded rules",
    "Read 'any bounded' rule: section 2.3 has already set the others aside. The log rule is strictly proper inside "
    "(0, 1), and every positive affine image of it falls below 0.",
    kind=WORDING,
    passage=Passage("Proposition 14", "Let f be any strictly proper scoring rule"),
    example=Example({"scale": "1/2", "shift": "1"}),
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


@theorem(
    "RS section 7.2, that Lemma 20 is tight",
    "For the Brier rule 2 + γ is 2.25. With a shorter first phase and η ≤ 1/100, Lemma 20's own instance forces 2.47, "
    "by an argument that uses only γ.",
    kind=ERROR,
    passage=Passage("section 7.2", "the analysis of Lemma 20 is essentially tight (up to the rounding of γ)"),
    example=Example({"k": "1", "a": "1", "eta": "1/100"} | TIES_TO_ZERO),
    given={"rate": "0 < eta <= 1/100", "scale": "a > 0"} | TIES,
    define=(BRIER, *gap_instance("21*k")),
    claim="M(52*k) == 52*k and M(52*k) >= 2.47*m(52*k)",
)
def lemma_20(given: Context) -> Known:
    return given.use(gap, corners(given), given.rate, K="21*k", k="10*k", mu="1/4")


@theorem(
    "RS Theorems 12 and 33, for η = O(1/√T)",
    "Read Θ(1/√T). At η ≤ 1/8T, which is also O(1/√T), WM and θ-RWM with θ = 0.382 err in every round while one "
    "expert never does.",
    kind=WORDING,
    passage=Passage("Theorem 12, and likewise Theorem 33", "for η = O(1/√T) < 1/2 has no (2 + √2)-regret"),
    example=Example({"T": "10", "eta": "1/80", "loss": BRIER_LOSS, "q": "lambda t: 1"}),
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


@theorem(
    "RS greedy instance, as printed",
    "Read the beliefs (0, 1, 1/2) in round t and then (0, 1/2, 1) in round t + 1. As printed, round t has two values "
    "for b₀ and two for b₁.",
    kind=SLIP,
    passage=Passage(
        "section 7.1",
        "b₀^(t) = 0, b₁^(t) = 1, b₂^(t) = 1/2, r^(t) = 1, and b₀^(t+1) = 0, b₁^(t) = 1/2, b₀^(t) = 1, r^(t) = 1",
    ),
    example=Example({"t": "0", "b": "lambda t, i: 0"}),
    claim="not (b(t, 0) == 0 and b(t, 0) == 1) and not (b(t, 1) == 1 and b(t, 1) == 1/2)",
)
def greedy(given: Context) -> Known:
    return Known.of()


THEOREMS = (
    *(definition_24, lemma_25, lemma_25_instance, lemma_20),
    *(corollary_10, theorem_30, greedy),
    *(proposition_14, slow_rate),
)
