"""Ratios that two experts are enough to attain, and what no rule can do better."""

from .elementary import in_the_limit, log_tangent, shrinks, units
from .incentives import BRIER_LOSS
from .mixability import PROPER_LOSS
from .tactics import Known, have, induction, release, some_natural_above, suppose, witness
from .theorem import Context, Example, Theorem, lemma, theorem
from .upper_bounds import BRIER, PREDICTIONS, SPHERICAL, loss_of, weights

_LEAD = "log(w({0}, 0)) - log(w({0}, 1))"  # how far the best expert is ahead of the decoy, in the round filled in


@lemma("u < eps*(u + v)", given="u > 0 and v > 0 and eps > 0 and log(u) - log(v) <= -1/eps")
def _far_behind(given: Context) -> Known:
    return given.premise + log_tangent(a="v", b="u")


@theorem(
    "Lower bound with one decoy",
    "Until the turn, the best expert reports z on the outcome `first`, and falls behind a decoy who is right. Then "
    "she is right, and the decoy holds the mean report near x, where the learner loses `cost`, for as long as his lead "
    "lasts. She loses only before the turn, and the learner loses `cost` in each round after it.",
    given={
        "rate": "0 < eta <= 1/2 and eps > 0 and cost >= 0",
        "points": "0 <= x <= 1 and 0 <= second <= 1 and 0 <= turn <= T",
        "losses": "loss(first, first) == 0 and loss(second, second) == 0 "
        "and 0 <= loss(z, first) <= 1 and 0 <= loss(x, second) <= 1",
        "lead": "(1 + eta)*loss(x, second)*(T - turn) + 1/(eps*eta) <= loss(z, first)*turn",
        "learner": "forall(t, implies(t >= turn and abs(b(t) - x) < eps, abs(q(t) - second) >= cost))",
    },
    define=(
        "r(t) = first if t < turn else second",
        "p(t, i) = (z if i == 0 else first) if t < turn else (second if i == 0 else x)",
        *weights("2"),
        loss_of("0"),
    ),
    claim="m(T) <= abs(z - first)*(turn + 1) and M(T) >= cost*(T - turn - 1)",
    example=Example(
        {"T": "400", "turn": "200", "eta": "1/10", "loss": BRIER_LOSS, "q": "lambda t: 1", "cost": "1"}
        | {"first": "0", "z": "1", "second": "0", "x": "3/4", "eps": "1/4"}
    ),
)
def one_decoy(given: Context) -> Known:
    reports = given.p.each("i", "0", "1") + given.r
    hers, his = "eta*loss(z, first)", "eta*loss(x, second)"
    early = f"w(t + 1, 0) == w(t, 0)*(1 - {hers}) and w(t + 1, 1) == w(t, 1)"
    late = f"w(t + 1, 0) == w(t, 0) and w(t + 1, 1) == w(t, 1)*(1 - {his})"
    moves = have(
        f"implies(t < turn, {early}) and implies(t >= turn, {late})",
        given.w.step.each("i", "0", "1") + reports + given.losses,
    )
    small = have(f"0 <= {hers} <= 1/2 and 0 <= {his} <= 1/2 and ({his})^2 <= eta*{his}", given.rate, given.losses)
    starts = given.w.base.each("i", "0", "1")
    positive = induction("t", "w(t, 0) > 0 and w(t, 1) > 0", starts, moves, small)
    logs = shrinks(old="w(t, 0)", new="w(t + 1, 0)", z=hers) + shrinks(old="w(t, 1)", new="w(t + 1, 1)", z=his)
    gap, following = _LEAD.format("t"), _LEAD.format("t + 1")
    drift = have(f"{following} <= {gap} + (-{hers} if t < turn else (1 + eta)*{his})", logs, moves, small, positive)
    falls = induction("t", f"implies(t < turn + 1, {gap} <= -{hers}*t)", starts, drift, given.points)
    ceiling = f"-{hers}*turn + (1 + eta)*{his}*"
    signs = have(f"{hers} >= 0 and (1 + eta)*{his} >= 0", small, given.rate)
    at_the_turn = have(f"implies(turn <= t < turn + 1, {gap} <= {ceiling}(t - turn))", falls, signs)
    climbs = induction(
        "t",
        f"implies(t >= turn, {gap} <= {ceiling}(t - turn))",
        at_the_turn.each("t", "0", "t + 1") + drift + given.points,
    )
    lasts = have(f"{ceiling}(T - turn) <= -1/eps", given.lead, given.rate)
    behind = have(f"implies(turn <= t <= T, {gap} <= -1/eps)", climbs, lasts, signs)
    share = have(
        "implies(turn <= t <= T, w(t, 0) < eps*W(t))",
        _far_behind(u="w(t, 0)", v="w(t, 1)") + behind + positive + given.W + given.rate,
    )
    mean = have(
        "W(t) > 0 and implies(t >= turn, (b(t) - x)*W(t) == (second - x)*w(t, 0))", given.b, given.W, reports, positive
    )
    near = have("implies(turn <= t <= T, abs(b(t) - x) < eps)", share, mean, positive, given.points)
    pays = have("M(t + 1) >= M(t) + (cost if turn <= t <= T else 0)", near, given.learner, given.M, given.r)
    mistakes = induction(
        "t", "M(t) >= 0 and implies(t <= T, M(t) >= cost*(t - turn - 1))", pays, given.M.base, given.rate, given.points
    )
    charged = have("m(t + 1) == m(t) + (abs(z - first) if t < turn else 0)", given.m, reports)
    own = induction("t", "m(t) <= abs(z - first)*min(t, turn + 1)", charged, given.m.base, given.points)
    return (mistakes + own)(t="T")


def _tight(name: str, statement: str, rule: tuple[str, ...], learner: str, edge: str, ratio: str) -> Theorem:
    """Return the theorem that one learner's ratio under one rule is at least `ratio`.

    The outcome is always 0, and the decoy is just past the `edge` at which the learner predicts 1.
    """

    @theorem(
        name,
        f"Derived here. {statement}: M ≥ (that − δ)·m can be forced, with M ≥ T/2, at any constant rate with "
        "η ≤ δ/100 and ηT ≥ 20000/δ², such as 1/√T for large T.",
        given={"margin": "0 < delta <= 1", "rate": "0 < eta <= delta/100", "horizon": "eta*T*delta^2 >= 20000"},
        define=(
            *rule,
            f"turn = T/(1 + {ratio} - delta/2)",
            "r(t) = 0",
            f"p(t, i) = (1 if i == 0 else 0) if t < turn else (0 if i == 0 else {edge} + delta/100)",
            *weights("2"),
            PREDICTIONS[learner],
            loss_of("0"),
        ),
        claim=f"M(T) >= ({ratio} - delta)*m(T) and M(T) >= T/2",
        example=Example({"delta": "1/10", "eta": "1/1000", "T": "2000000000"}),
    )
    def tight(given: Context) -> Known:
        x = f"{edge} + delta/100"
        ends = have("loss(0, 0) == 0 and loss(1, 0) == 1", given.loss(y="0").each("x", "0", "1"))
        decoy = have(
            f"0 <= loss({x}, 0) <= 1 and ({ratio})*loss({x}, 0) <= 1 + delta/20", given.loss(x=x, y="0"), given.margin
        )
        spare = have(f"(1 + eta)*loss({x}, 0)*({ratio} - delta/2) <= 1 - delta/20", decoy, given.margin, given.rate)
        split = have(f"T - turn == ({ratio} - delta/2)*turn and T/5 <= turn <= T/3", given.turn, given.margin)
        long = have(
            "1/(delta/100*eta) <= delta/20*turn and delta*turn >= 10", split, given.horizon, given.margin, given.rate
        )
        lead = have(f"(1 + eta)*loss({x}, 0)*(T - turn) + 1/(delta/100*eta) <= turn", spare, split, long)
        threshold = given.theta if learner == "theta-rwm" else Known.of()
        errs = have(f"implies(abs(b(t) - ({x})) < delta/100, q(t) == 1)", given.q, threshold)
        instance = {"first": "0", "second": "0", "z": "1", "x": x, "eps": "delta/100", "cost": "1"}
        premises = ends + decoy + lead + errs + have("0 <= turn <= T", split) + given.margin
        forced = have("m(T) <= turn + 1 and M(T) >= T - turn - 1", given.use(one_decoy, premises, **instance))
        return forced + split + have("delta*turn >= 10", long) + given.margin

    return tight


_RISK = "L(x) = (1 - x)*loss(x, 0) + x*loss(x, 1)"


@theorem(
    "Limit on the Bayes risk",
    "A proper loss with ℓ₀(p) ≤ B·p and ℓ₁(1) = 0 has L(z) ≤ −B·z·ln z.",
    given={
        "proper": PROPER_LOSS,
        "charge": "forall(x, implies(0 <= x <= 1, loss(x, 0) <= B*x))",
        "numbers": "loss(1, 1) == 0 and B >= 0 and 0 < z <= 1",
    },
    define=(_RISK,),
    claim="L(z) <= -B*z*log(z)",
    example=Example({"loss": BRIER_LOSS, "B": "1", "z": "1/2"}),
)
def risk_limit(given: Context) -> Known:
    """Walk down from 1 to z in steps of u·z, each of which raises L(y)/y by little, and then let u be small."""
    down = have(
        "implies(0 < y <= x <= 1, L(y)/y <= L(x)/x + B*(x - y)/y)",
        given.proper(x="y", v="x") + given.L + given.L(x="y") + given.charge,
    )
    short = have(
        "implies(0 < y <= x <= (1 + u)*y, B*(x - y)/y <= (1 + u)*B*(log(x) - log(y)))",
        log_tangent(a="y", b="x") + given.numbers,
    )
    holds = "L({0})/{0} <= -(1 + u)*B*log({0})"
    carried = have(
        f"implies(0 < y <= x <= 1 and x <= (1 + u)*y and {holds.format('x')}, {holds.format('y')})", down, short
    )
    reached = f"forall(y, implies(u > 0 and z <= y <= 1 and y >= 1 - {{}}*u*z, {holds.format('y')}))"
    so_far, above = suppose(reached.format("k")), "min(y + u*z, 1)"
    within = have(
        f"implies(u > 0 and z <= y <= 1 and y >= 1 - (k + 1)*u*z, "
        f"0 < y <= {above} <= (1 + u)*y and {above} >= 1 - k*u*z)",
        given.numbers,
    )
    further = have(reached.format("(k + 1)"), so_far(y=above), carried(x=above), within)
    start = have(reached.format("0"), given.L(x="1"), given.numbers, units())
    everywhere = induction("k", reached.format("k"), start, release(so_far, further))
    fails = suppose("u > 0 and L(z)/z + B*log(z) + u*(B*log(z)) > 0")
    never = have("forall(k, not k >= 1/(u*z))", everywhere(y="z"), fails, given.numbers)
    every_u = release(fails, have("0 == 1", never, some_natural_above("1/(u*z)")))
    return have("L(z)/z + B*log(z) <= 0", in_the_limit(every_u, "L(z)/z + B*log(z)", "B*log(z)")) + given.numbers


@theorem(
    "rwm has no finite C",
    "With a bounded proper loss that has ℓ₀(0) = 0, no C gives p ≤ C·ℓ₀(p) for every report, as rwm's bound needs.",
    given={
        "proper": PROPER_LOSS,
        "bounded": "forall(x, implies(0 <= x <= 1, 0 <= loss(x, 0) and 0 <= loss(x, 1) <= 1))",
        "numbers": "loss(0, 0) == 0 and C >= 1",
    },
    claim="exists(x, 0 < x <= 1 and C*loss(x, 0) < x)",
    example=Example({"loss": BRIER_LOSS, "C": "4"}),
)
def no_finite_factor(given: Context) -> Known:
    """If there were such a C, ℓ₁ would rise by 1/4C each time that the report is divided by 4C, without bound."""
    linear = suppose("forall(x, not (0 < x <= 1 and C*loss(x, 0) < x))")
    cheap = have(
        "implies(0 < v <= 1/2, loss(v, 0) <= 2*v)",
        given.proper(x="v", v="0"),
        given.bounded.each("x", "0", "v"),
        given.numbers,
    )
    rises = have(
        "implies(0 < x <= 1/2 and v == x/(4*C), 0 < v <= 1/2 and loss(v, 1) >= loss(x, 1) + 1/(4*C))",
        given.proper + cheap + linear + given.numbers,
    )
    high = "0 < x <= 1/2 and loss(x, 1) >= {}/(4*C)"
    start = witness(f"exists(x, {high.format(0)})", "1/2", given.bounded(x="1/2"))
    no_higher = suppose(f"forall(x, not ({high.format('(k + 1)')}))")
    not_so_high = have(f"forall(x, not ({high.format('k')}))", no_higher(x="x/(4*C)"), rises(v="x/(4*C)"))
    unbounded = induction("k", f"exists(x, {high.format('k')})", start, release(no_higher, not_so_high))
    large = suppose("k >= 5*C")
    capped = release(large, have(f"forall(x, not ({high.format('k')}))", large, given.bounded, given.numbers))
    never = have("forall(k, not k >= 5*C)", unbounded, capped)
    return release(linear, have("0 == 1", never, some_natural_above("5*C")))


THEOREMS = (
    one_decoy,
    _tight(
        "RS Theorem 12 is tight",
        "WM's ratio with the spherical rule is no less than 2 + √2",
        (SPHERICAL,),
        "wm",
        "1/2",
        "2 + sqrt(2)",
    ),
    _tight("WM with Brier", "WM's ratio with the Brier rule is no less than 4", (BRIER,), "wm", "1/2", "4"),
    _tight(
        "RS Theorem 33 is nearly tight",
        "θ-RWM's ratio with the Brier rule and θ = 0.382 is no less than 2.618",
        *((BRIER, "theta = 0.382"), "theta-rwm", "0.618", "2.618"),
    ),
    risk_limit,
    no_finite_factor,
)
