"""What the majority learners guarantee. RS is Roughgarden and Schrijvers (2017).

In round t, expert i reports p(t, i) and has the weight w(t, i). The learner predicts q(t), and the outcome is r(t).
After t rounds its absolute loss is M(t), and expert j's is m(t).
"""

from collections.abc import Callable

from .elementary import log_product, log_rises, shrinks
from .incentives import BRIER_LOSS
from .tactics import Known, add_up, have, induction, release, suppose
from .theorem import Context, Example, Proof, Theorem, lemma, theorem

# here(t, i) is 1 if the expert is present. A(t, y) is the mean loss of those present, were the outcome y.
WEIGHTS = (
    "w(0, i) = prior(i); w(t + 1, i) = w(t, i)*(1 - eta*(loss(p(t, i), r(t)) if here(t, i) == 1 else A(t, r(t))))",
    "W(t) = sum(here(t, i)*w(t, i) for i in range(n))",
    "A(t, y) = sum(here(t, i)*w(t, i)*loss(p(t, i), y) for i in range(n))/W(t)",
    "b(t) = sum(here(t, i)*w(t, i)*p(t, i) for i in range(n))/W(t)",
    "M(0) = 0; M(t + 1) = M(t) + here(t, j)*abs(q(t) - r(t))",
    "m(0) = 0; m(t + 1) = m(t) + here(t, j)*abs(belief(t, j) - r(t))",
)
SETTING = {
    "expert": "j < n",
    "priors": "forall(i, prior(i) > 0)",
    "presence": "forall(t, i, here(t, i) == 0 or here(t, i) == 1)",
    "someone": "forall(t, sum(here(t, i) for i in range(n)) >= 1)",
    "rate": "eta > 0 and eta*top <= 1/2",
    "bounded": "forall(t, i, 0 <= loss(p(t, i), r(t)) <= top)",
    "charge": "forall(t, loss(p(t, j), r(t)) <= B*abs(belief(t, j) - r(t)))",
}
OUTCOMES = {"outcomes": "forall(t, r(t) == 0 or r(t) == 1)"}
BOUND = "M(T) <= C*(B*(1 + eta*top)*m(T) + log(sum(prior(i) for i in range(n))/prior(j))/eta)"
PREDICTIONS = {
    "wm": "q(t) = 1 if b(t) >= 1/2 else 0",
    "rwm": "q(t) = b(t)",
    "theta-rwm": "q(t) = 0 if b(t) <= theta else b(t) if b(t) <= 1 - theta else 1",
    "link-rwm": "q(t) = min(max(intercept + slope*b(t), 0), 1)",
    "pooled-wm": "q(t) = 1 if A(t, 0) >= A(t, 1) else 0",
    "pooled-rwm": "q(t) = A(t, 0)/(A(t, 0) + A(t, 1))",
}

# The examples are of one game: two experts disagree for ten rounds, and each is right in five.
_OUTCOME, _REPORT = "1 if t < 5 else 0", "lambda t, i: 1/4 if i == 0 else 3/4"
GAME = {"T": "10", "n": "2", "j": "0", "eta": "1/10", "p": _REPORT, "r": f"lambda t: {_OUTCOME}"}
_GAME_WITH_AN_ABSENCE = GAME | {
    "here": "lambda t, i: 0 if t == 3 and i == 1 else 1",
    "prior": "lambda i: i + 1",
    "belief": _REPORT,
    "loss": BRIER_LOSS,
    "B": "1",
    "top": "1",
}

_PRESENT = "sum(here(t, i)*w(t, i) for i in range(n))"
_REPORTED = "sum(here(t, i)*w(t, i)*p(t, i) for i in range(n))"
_LOST = "sum(here(t, i)*w(t, i)*loss(p(t, i), {}) for i in range(n))"
_TOTAL = "sum(w({}, i) for i in range(n))"


def _mean_loss(given: Context, positive: Known) -> Known:
    """Prove that the mean loss lies from 0 to `top`, as long as the weights are positive."""
    lost = _LOST.format("r(t)")
    sums = add_up(
        f"0 <= {lost} <= top*{_PRESENT} and {_PRESENT} >= 0 "
        f"and (sum(here(t, i) for i in range(n)) <= 0 or {_PRESENT} > 0)",
        positive + given.presence + given.bounded,
    )
    return have("W(t) > 0 and 0 <= A(t, r(t)) <= top", sums, given.someone, given.W, given.A(y="r(t)"))


@theorem(
    "Weights stay positive",
    "",
    given=SETTING,
    define=WEIGHTS,
    claim="forall(t, i, w(t, i) > 0 and W(t) > 0 and 0 <= A(t, r(t)) <= top)",
)
def _positive(given: Context) -> Known:
    so_far = suppose("forall(i, w(t, i) > 0)")
    mean = _mean_loss(given, so_far)
    still = have("forall(i, w(t + 1, i) > 0)", so_far, mean, given.w, given.rate, given.bounded)
    always = induction("t", "forall(i, w(t, i) > 0)", release(so_far, still), given.w, given.priors)
    return always + _mean_loss(given, always)


@lemma("z + z^2 <= eta*(1 + eta*top)*B*s", given="z == eta*l and eta > 0 and 0 <= l <= top and l <= B*s")
def _second_order(given: Context) -> Known:
    return given.premise


@lemma("u(T) >= 0", given="u(0) >= 0 and forall(t, u(t + 1) >= u(t))")
def _never_falls(given: Context) -> Known:
    rises = have("forall(t, u(t + 1) >= u(t))", given.premise)
    return induction("t", "u(t) >= 0", given.premise, rises)(t="T")


def _mean_loss_in_the_example(given: Context) -> Known:
    positive = given.use(_positive, **_GAME_WITH_AN_ABSENCE).each("i", "0", "1")
    return have(f"A(t, {_OUTCOME}) >= 1/16", positive, given.A(y=_OUTCOME), given.W)


@theorem(
    "General upper bound",
    "Let 0 ≤ ℓ ≤ Λ, ℓ ≤ B·s and ηΛ ≤ 1/2, and let the learner lose at most C·A in every round. Then against each "
    "expert, over the rounds in which she is present, M ≤ C·(B·(1 + ηΛ)·m + ln(1/her prior share)/η).",
    given=SETTING | {"factor": "C > 0", "learner": "forall(t, abs(q(t) - r(t)) <= C*A(t, r(t)))"},
    define=WEIGHTS,
    claim=BOUND,
    example=Example(_GAME_WITH_AN_ABSENCE | {"q": "lambda t: 1/2", "C": "8"}, {"learner": _mean_loss_in_the_example}),
)
def general(given: Context) -> Known:
    """Follow the logarithm of expert j's share of the total weight, which can never pass 0.

    In each round it gains at least η times the mean loss, less a little more than η times her own.
    """
    positive = given.use(_positive)
    total, following, priors = _TOTAL.format("t"), _TOTAL.format("t + 1"), "sum(prior(i) for i in range(n))"
    mean, own, lost = "A(t, r(t))", "loss(p(t, j), r(t))", _LOST.format("r(t)")
    within = add_up(f"{total} >= 0 and (j >= n or w(t, j) <= {total})", positive)
    within = have(f"0 < w(t, j) <= {total}", within, given.expert, positive(i="j"))
    charged = add_up(
        f"{following} == {total}*(1 - eta*{mean}) - eta*({lost} - {mean}*{_PRESENT})", given.w, given.presence
    )
    falls = have(f"{following} == {total}*(1 - eta*{mean})", charged, given.A(y="r(t)"), given.W, positive)

    gain = f"log(w(t + 1, j)) - log(w(t, j)) - log({following}) + log({total})"
    all_fall = have(
        f"log({following}) <= log({total}) - eta*{mean}",
        shrinks(old=total, new=following, z=f"eta*{mean}") + falls + within + positive + given.rate,
    )
    hers_falls = have(
        f"implies(here(t, j) == 1, log(w(t + 1, j)) >= log(w(t, j)) - eta*{own} - (eta*{own})^2)",
        shrinks(old="w(t, j)", new="w(t + 1, j)", z=f"eta*{own}"),
        given.w(i="j") + within + given.bounded(i="j") + given.rate,
    )
    small = _second_order(z=f"eta*{own}", l=own, s="abs(belief(t, j) - r(t))")
    present = have(
        f"implies(here(t, j) == 1, {gain} >= eta*{mean} - eta*(1 + eta*top)*B*abs(belief(t, j) - r(t)))",
        all_fall + hers_falls + small + given.charge + given.bounded(i="j") + given.rate,
    )
    absent = have(
        f"implies(here(t, j) == 0, {gain} == 0)",
        log_product(a=total, b=f"1 - eta*{mean}", c=following),
        log_product(a="w(t, j)", b=f"1 - eta*{mean}", c="w(t + 1, j)"),
        falls + given.w(i="j") + within + positive + given.rate,
    )
    lead = (
        f"C*(log(w({{0}}, j)) - log({_TOTAL.format('{0}')}) - log(prior(j)) + log({priors})) "
        "- eta*(M({0}) - C*B*(1 + eta*top)*m({0}))"
    )
    one_round = have(
        f"forall(t, {lead.format('t + 1')} >= {lead.format('t')})",
        present + absent + given.presence(i="j") + given.learner + given.factor + given.rate + given.M + given.m,
    )
    start = add_up(f"{_TOTAL.format(0)} == {priors}", given.w)
    level = have(f"{lead.format(0)} >= 0", start + given.w(i="j").base + given.M.base + given.m.base)
    share = given.use(_never_falls, one_round, level, u=f"lambda t: {lead.format('t')}")
    surprise = have(
        f"log({priors}/prior(j)) == log({priors}) - log(prior(j))",
        log_product(a=f"{priors}/prior(j)", b="prior(j)", c=priors) + given.priors(i="j"),
        start + within(t="0"),
    )
    at_most_all = have(f"log(w(t, j)) <= log({total})", log_rises(a="w(t, j)", b=total), within)
    return share + at_most_all(t="T") + surprise + given.factor + given.rate


@theorem(
    "Weighted means",
    "A linear inequality that holds for each expert holds for their weighted means.",
    given={"weights": "forall(i, v(i) >= 0)", "each": "forall(i, a*f(i) + c*g(i) >= z)"},
    claim="a*sum(v(i)*f(i) for i in range(n)) + c*sum(v(i)*g(i) for i in range(n)) >= z*sum(v(i) for i in range(n))",
    example=Example(
        {"n": "3", "a": "1", "c": "-2", "z": "-1", "v": "lambda i: i + 1", "f": "lambda i: i^2", "g": "lambda i: i"}
    ),
)
def weighted_means(given: Context) -> Known:
    weighed = have("a*(v(i)*f(i)) + c*(v(i)*g(i)) >= z*v(i)", given.weights, given.each)
    return add_up(weighted_means.goal.claim_text, weighed)


@lemma("a*(f/v) + c*(g/v) >= z", given="v > 0 and a*f + c*g >= z*v")
def _divided(given: Context) -> Known:
    return given.premise


def _for_the_means(given: Context, outcome: str, a: str, c: str, z: str, each: Known, other: str = "") -> Known:
    """Prove a·A + c·b ≥ z, given that it holds of each expert's loss and report.

    With `other`, the mean loss under that outcome stands in the place of b.
    """
    positive = given.use(_positive)
    second, its_sum, its_mean = "p(t, i)", _REPORTED, "b(t)"
    if other:
        second, its_sum, its_mean = f"loss(p(t, i), {other})", _LOST.format(other), f"A(t, {other})"
    functions = {"v": "here(t, i)*w(t, i)", "f": f"loss(p(t, i), {outcome})", "g": second}
    lambdas = {name: f"lambda i: {body}" for name, body in functions.items()}
    weights = have("forall(i, here(t, i)*w(t, i) >= 0)", positive, given.presence)
    inequality = have(f"forall(i, ({a})*{functions['f']} + ({c})*{second} >= {z})", each)
    sums = given.use(weighted_means, weights, inequality, a=a, c=c, z=z, **lambdas)
    means = _divided(a=a, c=c, z=z, v=_PRESENT, f=_LOST.format(outcome), g=its_sum)
    divided = have(
        f"({a})*({_LOST.format(outcome)}/{_PRESENT}) + ({c})*({its_sum}/{_PRESENT}) >= {z}",
        sums,
        means,
        given.W,
        positive,
    )
    defined = given.A(y=outcome) + (given.A(y=other) if other else given.b) + given.W + positive
    return have(f"({a})*A(t, {outcome}) + ({c})*{its_mean} >= {z}", divided, defined)


def _above_a_line(given: Context, outcome: str, height: str, slope: str, each: Known) -> Known:
    """A line in the report that lies under C times each expert's loss lies under C times their mean loss."""
    return _for_the_means(given, outcome, "C", f"-({slope})", height, each)


def _learner(name: str, condition: str, given: dict[str, str], **example: str) -> Callable[[Proof], Theorem]:
    """Return a decorator that turns a proof that the learner loses at most C·A in a round into its general bound.

    `example` has the learner's own constants under the Brier rule.
    """

    def from_each_round(each_round: Proof) -> Theorem:
        return theorem(
            f"The bound of {name}",
            f"{name} meets the general upper bound with any C for which {condition}.",
            given=SETTING | OUTCOMES | {"factor": "C > 0"} | given,
            define=(*WEIGHTS, PREDICTIONS[name]),
            claim=BOUND,
            example=Example(_GAME_WITH_AN_ABSENCE | example),
        )(lambda known: known.use(general, each_round(known), known.q, known.outcomes))

    return from_each_round


_SLOPE = "(1 - 2*r(t))"  # of the absolute loss r(t) + _SLOPE*p in the report p
_MISS = "abs(p(t, i) - r(t))"
REPORTS = {"reports": "forall(t, i, 0 <= p(t, i) <= 1)"}


def _above_a_line_in_the_error(given: Context, height: str, at: str, steepness: str, line: Known) -> Known:
    """Apply `_above_a_line` to a line in the absolute loss s, which has this height where s is `at`."""
    offset, slope = f"{height} + {steepness}*(r(t) - ({at}))", f"{steepness}*{_SLOPE}"
    each = have(f"C*loss(p(t, i), r(t)) >= {offset} + {slope}*p(t, i)", line, given.reports, given.outcomes)
    return _above_a_line(given, "r(t)", offset, slope, each)


@_learner(
    "wm",
    "C·ℓ lies above a rising line in s that has height 1 at s = 1/2",
    REPORTS | {"line": f"forall(t, i, rise(r(t)) >= 0 and C*loss(p(t, i), r(t)) >= 1 + rise(r(t))*({_MISS} - 1/2))"},
    C="4",
    rise="lambda y: 4",
)
def wm(given: Context) -> Known:
    line = _above_a_line_in_the_error(given, "1", "1/2", "rise(r(t))", given.line)
    return line + given.line + given.use(_positive) + given.factor


@_learner("rwm", "C·ℓ ≥ s", REPORTS | {"line": f"forall(t, i, C*loss(p(t, i), r(t)) >= {_MISS})"}, C="4")
def rwm(given: Context) -> Known:
    return _above_a_line_in_the_error(given, "0", "0", "1", given.line) + _mean_report(given)


def _mean_report(given: Context) -> Known:
    positive = given.use(_positive)
    sums = add_up(f"0 <= {_REPORTED} <= {_PRESENT}", positive, given.presence, given.reports)
    return have("0 <= b(t) <= 1", sums, given.b, given.W, positive)


@_learner(
    "theta-rwm",
    "C·ℓ lies above a line in s of slope at least 1 and height θ at s = θ, and a rising one of height 1 at s = 1 − θ",
    REPORTS
    | {
        "near": f"forall(t, i, steep(r(t)) >= 1 and C*loss(p(t, i), r(t)) >= theta + steep(r(t))*({_MISS} - theta))",
        "far": f"forall(t, i, rise(r(t)) >= 0 and C*loss(p(t, i), r(t)) >= 1 + rise(r(t))*({_MISS} - (1 - theta)))",
        "threshold": "0 <= theta <= 1/2",
    },
    C="3",
    theta="2/5",
    steep="lambda y: 12/5",
    rise="lambda y: 18/5",
)
def theta_rwm(given: Context) -> Known:
    near = _above_a_line_in_the_error(given, "theta", "theta", "steep(r(t))", given.near)
    far = _above_a_line_in_the_error(given, "1", "1 - theta", "rise(r(t))", given.far)
    signs = have("steep(r(t)) >= 1 and rise(r(t)) >= 0", given.near, given.far)
    return near + far + signs + given.threshold + have("C*A(t, r(t)) >= 0", given.use(_positive), given.factor)


@_learner(
    "link-rwm",
    "its line lies under C·ℓ₀, and 1 less its line under C·ℓ₁",
    {
        "zero": "forall(t, i, C*loss(p(t, i), 0) >= intercept + slope*p(t, i))",
        "one": "forall(t, i, C*loss(p(t, i), 1) >= 1 - intercept - slope*p(t, i))",
    },
    C="2",
    intercept="-1/2",
    slope="2",
)
def link_rwm(given: Context) -> Known:
    zero = _above_a_line(given, "0", "intercept", "slope", given.zero)
    one = _above_a_line(given, "1", "1 - intercept", "-slope", given.one)
    return zero + one + have("C*A(t, r(t)) >= 0", given.use(_positive), given.factor)


@_learner(
    "pooled-wm",
    "C·L(z) ≥ 1 at some belief z, where L is the Bayes risk",
    {"risk": "forall(t, i, C*((1 - z)*loss(p(t, i), 0) + z*loss(p(t, i), 1)) >= 1)", "peak": "0 <= z <= 1"},
    C="4",
    z="1/2",
)
def pooled_wm(given: Context) -> Known:
    mixed = _for_the_means(given, "0", "C*(1 - z)", "C*z", "1", given.risk, other="1")
    return mixed + given.peak + given.use(_positive) + given.factor


@_learner(
    "pooled-rwm",
    "2C·L(1/2) ≥ 1, where L is the Bayes risk",
    {
        "risk": "forall(t, i, C*(loss(p(t, i), 0) + loss(p(t, i), 1)) >= 1)",
        "signs": "forall(t, i, loss(p(t, i), 0) >= 0 and loss(p(t, i), 1) >= 0)",
    },
    C="2",
)
def pooled_rwm(given: Context) -> Known:
    zero, one = (_for_the_means(given, outcome, "1", "0", "0", given.signs) for outcome in "01")
    return _for_the_means(given, "0", "C", "C", "1", given.risk, other="1") + zero + one + given.factor


# RS's own setting: equal weights to start with, and everyone present.
def weights(count: str, factor: str = "(1 - eta*loss(p(t, i), r(t)))") -> tuple[str, ...]:
    """Return the definitions of that many experts' weights, their mean report b, and the learner's loss M."""
    return (
        f"w(0, i) = 1; w(t + 1, i) = w(t, i)*{factor}",
        f"W(t) = sum(w(t, i) for i in range({count}))",
        f"b(t) = sum(w(t, i)*p(t, i) for i in range({count}))/W(t)",
        "M(0) = 0; M(t + 1) = M(t) + abs(q(t) - r(t))",
    )


def loss_of(expert: str) -> str:
    return f"m(0) = 0; m(t + 1) = m(t) + abs(p(t, {expert}) - r(t))"


HONEST = (*weights("n"), "A(t, y) = sum(w(t, i)*loss(p(t, i), y) for i in range(n))/W(t)", loss_of("j"))
ABSOLUTE = "loss(x, y) = abs(x - y)"
BRIER = "loss(x, y) = (x - y)^2"
SPHERICAL = "loss(x, y) = 1 - (1 - abs(x - y))/sqrt(x^2 + (1 - x)^2)"
_IN_RS = {"expert": "j < n", "rate": "0 < eta <= 1/2"} | REPORTS | OUTCOMES
_HERS = "loss(p(t, i), r(t))"


def _in_rs(given: Context, learner: Theorem, losses: str, *facts: Known, **values: str) -> Known:
    """Prove a learner's bound in RS's setting, with B = Λ = 1.

    `losses` is all else that it needs of an expert's loss.
    """
    each = have(
        f"0 <= {_HERS} <= {_MISS} <= 1 and {losses}", given.loss(x="p(t, i)", y="r(t)"), given.reports, given.outcomes
    )
    count = add_up("sum(1 for i in range(n)) == n")
    everyone = {"here": "lambda t, i: 1", "prior": "lambda i: 1", "belief": "lambda t, i: p(t, i)"}
    because = each + each(i="j") + count + given.expert
    return given.use(learner, because, *facts, B="1", top="1", **everyone, **values) + count


@theorem(
    "RS section 2.1, WM",
    "With honest experts, absolute loss and η ≤ 1/2, Weighted Majority has M ≤ 2·((1 + η)·m + ln(n)/η).",
    given=_IN_RS,
    define=(ABSOLUTE, *HONEST, PREDICTIONS["wm"]),
    claim="M(T) <= 2*((1 + eta)*m(T) + log(n)/eta)",
    example=Example(GAME),
)
def honest_wm(given: Context) -> Known:
    return _in_rs(given, wm, f"{_HERS} >= {_MISS}", C="2", rise="lambda y: 2")


@theorem(
    "RS section 2.1, RWM",
    "With honest experts, absolute loss and η ≤ 1/2, Randomized Weighted Majority has M ≤ (1 + η)·m + ln(n)/η.",
    given=_IN_RS,
    define=(ABSOLUTE, *HONEST, PREDICTIONS["rwm"]),
    claim="M(T) <= (1 + eta)*m(T) + log(n)/eta",
    example=Example(GAME),
)
def honest_rwm(given: Context) -> Known:
    return _in_rs(given, rwm, f"{_HERS} >= {_MISS}", C="1")


@theorem(
    "RS Theorem 12",
    "For η ≤ 1/2, WM with the spherical rule has M ≤ (2 + √2)·((1 + η)·m + ln(n)/η), as appendix A.1 puts it.",
    given=_IN_RS,
    define=(SPHERICAL, *HONEST, PREDICTIONS["wm"]),
    claim="M(T) <= (2 + sqrt(2))*((1 + eta)*m(T) + log(n)/eta)",
    example=Example(GAME),
)
def theorem_12(given: Context) -> Known:
    tangent = f"{_HERS} >= 1 - sqrt(2)*(1 - {_MISS})"
    return _in_rs(given, wm, tangent, C="2 + sqrt(2)", rise="lambda y: 2 + 2*sqrt(2)")


@theorem(
    "RS Theorem 33",
    "θ-RWM with the Brier rule, θ = 0.382 and η ≤ 1/2 has M ≤ 2.62·((1 + η)·m + ln(n)/η), as appendix A.5 puts it.",
    given=_IN_RS,
    define=(BRIER, "theta = 0.382", *HONEST, PREDICTIONS["theta-rwm"]),
    claim="M(T) <= 2.62*((1 + eta)*m(T) + log(n)/eta)",
    example=Example(GAME),
)
def theorem_33(given: Context) -> Known:
    tangents = {"steep": "lambda y: 2*2.62*0.382", "rise": "lambda y: 2*2.62*0.618"}
    return _in_rs(given, theta_rwm, f"{_HERS} == {_MISS}^2", given.theta, C="2.62", **tangents)


@theorem(
    "link-rwm with Brier",
    "Predicting 2b − 1/2, clipped, with the Brier rule has M ≤ 2·((1 + η)·m + ln(n)/η).",
    given=_IN_RS,
    define=(BRIER, *HONEST, "q(t) = min(max(2*b(t) - 1/2, 0), 1)"),
    claim="M(T) <= 2*((1 + eta)*m(T) + log(n)/eta)",
    example=Example(GAME),
)
def brier_link(given: Context) -> Known:
    both = given.loss(x="p(t, i)").each("y", "0", "1")
    return _in_rs(given, link_rwm, f"{_HERS} == {_MISS}^2", both, C="2", intercept="-1/2", slope="2")


THEOREMS = (
    *(general, weighted_means, wm, rwm, theta_rwm, link_rwm, pooled_wm, pooled_rwm),
    *(honest_wm, honest_rwm, theorem_12, theorem_33, brier_link),
)
