"""What adversaries can force. M is the learner's absolute loss, and m the best expert's."""

from .elementary import LOG_CONCAVE, LOG_LOWER, LOG_PRODUCT, LOG_QUADRATIC, LOG_RISES, LOG_UPPER
from .incentives import EQUATION_3_STEP, ROUNDING_PAYS
from .logic import INTERMEDIATE_VALUE, LIMITS, Audited, Step, Theorem, induction

_RATE = "0 < eta < 1/2"


def _gap_instance(name: str, statement: str, scores: tuple[str, ...]) -> Theorem:
    """Experts report 1/2, 0 and 1 for K·k pairs of rounds, and then 1, 0 and 1/2 for k rounds with outcome 0.

    u is the first one's weight, w that of the other two, and `lead` is log(u/w).
    """
    gain = Step(
        "a pair of rounds raises u/w",
        "(1 + eta*(f0 - 1))*(1 + eta*(f1 - 1))/(1 - eta) >= 1 + 2*gap*eta and gap <= 1",
        (_RATE, "gap > 0", "0 <= f0 <= 1", "0 <= f1 <= 1", *scores),
        (EQUATION_3_STEP(mu="gap"),),
    )
    steps = (
        Step(
            "level experts tie, and whichever is then wrong is outvoted next, so a pair has both outcomes",
            "u/2 + w == (u + 2*w)/2 and v/2 + w > (v + w + w*(1 - eta))/2 > v/2 + w*(1 - eta)",
            (_RATE, "w > 0"),
        ),
        gain,
        *induction(
            "over the pairs",
            "lead >= pairs*gap*log(1 + 2*eta) and M == 2*pairs and m == pairs",
            {"lead": "0", "pairs": "0", "M": "0", "m": "0"},
            {"lead": "lead + log(factor)", "pairs": "pairs + 1", "M": "M + 2", "m": "m + 1"},
            (_RATE, "0 < gap <= 1"),
            ("factor >= 1 + 2*gap*eta",),
            (LOG_CONCAVE(t="gap", x="2*eta"), LOG_RISES(a="1 + 2*gap*eta", b="factor")),
        ),
        losing := Step(
            "one wrong report costs less than 1/gap pairs earn",
            "log(1 + 2*eta) + log(1 - eta) > 0 and log(1 - eta) < 0",
            (_RATE,),
            (LOG_PRODUCT(a="1 + 2*eta", b="1 - eta"), LOG_LOWER(x="(1 + 2*eta)*(1 - eta)"), LOG_UPPER(x="1 - eta")),
        ),
        Step(
            "the first expert leads throughout the second phase",
            "lead + i*log(1 - eta) > 0",
            (_RATE, "k > 0", "0 <= i <= k", "K*gap >= 1", "lead >= K*k*gap*log(1 + 2*eta)"),
            (losing(),),
        ),
        Step("the ratio", "M + k >= (2 + 1/K)*m", ("K >= 1", "k > 0", "pairs == K*k", "M == 2*pairs", "m == pairs")),
    )
    return Theorem(name, statement, steps, ("K*gap >= 1", "K*gap >= 0.99"))


LEMMA_20 = _gap_instance(
    "RS Lemma 20",
    "Against WM with a symmetric strictly proper rule, M ≥ (2 + 1/K)·m can be forced, where K = ⌈1/γ⌉.",
    ("f0 == 1/2 + gap", "f1 == f0"),
)

LEMMA_28 = Theorem(
    "RS Lemma 28",
    "If b₁ < b₂ and ρ(b₁) ≥ ρ(b₂), then M ≥ (2 + b₂ − b₁)·m can be forced on WM.",
    (
        Step(
            "the adversary can always pair belief b1 with the prediction 1, or belief b2 with the prediction 0",
            "w0*rho0 + w1*rho1 >= (w0 + w1)/2 or w0*rho0 + w1*rho2 < (w0 + w1)/2",
            ("w0 > 0", "w1 > 0", "rho1 >= rho2"),
        ),
        *induction(
            "over the rounds",
            "m0 + m1 == M*(1 - (b2 - b1)/2)",
            {"m0": "0", "m1": "0", "M": "0"},
            {"m0": "m0 + Abs(1 - (b1 + b2)/2 - r)", "m1": "m1 + Abs(b - r)", "M": "M + 1"},
            ("0 <= b1 < b2 <= 1",),
            ("r == 0 and b == b1 or r == 1 and b == b2",),
        ),
        Step(
            "the ratio",
            "M >= (2 + b2 - b1)*Min(m0, m1)",
            ("0 <= b1 < b2 <= 1", "M >= 0", "m0 + m1 == M*(1 - (b2 - b1)/2)"),
        ),
    ),
    ("(2 + b2 - b1)", "(2.001 + b2 - b1)"),
)

PROPOSITION_29 = Theorem(
    "RS Proposition 29",
    "For continuous strictly increasing ρ, WM's ratio is unbounded unless ρ(0) < 1/2 < ρ(1), "
    "and is at least 2 + |b − 1/2| where ρ(b) = 1/2.",
    (
        Step(
            "otherwise the believers in 0 and in 1 always vote alike, and one of them never loses",
            "(rho0 < 1/2 or w0*rho0 + w1*rho1 > (w0 + w1)/2) and (rho1 > 1/2 or w0*rho0 + w1*rho1 < (w0 + w1)/2)",
            ("w0 > 0", "w1 > 0", "rho0 < rho1"),
        ),
        Step(
            "halfway from b to 1/2, an expert votes against the outcome that she favours",
            "(b < 1/2 and belief > b and belief < 1/2) or (b > 1/2 and belief < b and belief > 1/2)",
            ("0 < b < 1", "b != 1/2", "belief == (b + 1/2)/2"),
            assumes=INTERMEDIATE_VALUE,
        ),
        *induction(
            "over the rounds",
            "M >= (2 + Abs(b - 1/2))*m",
            {"M": "0", "m": "0"},
            {"M": "M + 1", "m": "m + Min(belief, 1 - belief)"},
            ("0 < b < 1", "belief == (b + 1/2)/2"),
        ),
    ),
    ("(2 + Abs", "(2.001 + Abs"),
)

TIGHTNESS = Theorem(
    "General lower bound",
    "Let one report have ℓ = B·s, and let a mixture of two reports, with mean loss A, cost the learner C·A. "
    "Then M/m comes as near B·C as one likes, with enough experts and η = Θ(1/√T).",
    (
        *induction(
            "first she makes that report while the decoys are right",
            "own <= -eta*B*m",
            {"own": "0", "m": "0"},
            {"own": "own + log(1 - eta*B*s)", "m": "m + s"},
            (_RATE,),
            ("0 <= B*s <= 1",),
            (LOG_UPPER(x="1 - eta*B*s"),),
        ),
        *induction(
            "then she is right, while n decoys take the mixture's places in turn",
            "decoy >= -eta*(1 + eta)*charged",
            {"decoy": "0", "charged": "0"},
            {"decoy": "decoy + log(1 - eta*l)", "charged": "charged + l"},
            (_RATE,),
            ("0 <= l <= 1",),
            (LOG_QUADRATIC(x="eta*l"),),
        ),
        *induction(
            "the decoys are level after each turn of n rounds, and nearly so within one",
            "1 - i*eta <= kept <= 1 and kept >= 0",
            {"kept": "1", "i": "0"},
            {"kept": "kept*(1 - eta*l)", "i": "i + 1"},
            (_RATE,),
            ("0 <= l <= 1",),
        ),
        Step(
            "her weight stays below a fraction δ of a decoy's",
            "own <= decoy + log(delta)",
            (
                *(_RATE, "own <= -eta*B*m", "decoy >= -eta*(1 + eta)*charged", "charged <= A*t + n"),
                "(1 + eta)*(A*t + n) <= B*m + log(delta)/eta",
            ),
        ),
        Step(
            "so the weighted mean of any loss is within 2δ of the mixture's",
            "mixture - 2*delta <= (decoys + her)/total <= mixture + 2*delta",
            (
                *("0 < delta <= 1/4", "0 <= mixture <= 1", "0 <= her <= weight <= delta", "total == level + weight"),
                *("(1 - delta)*mixture <= decoys <= mixture", "1 - delta <= level <= 1"),
                "(1 - delta)*(1 - mixture) <= level - decoys <= 1 - mixture",
            ),
        ),
        Step(
            "the second phase can last t rounds, once η ≤ δ and the start-up cost is a fraction δ of B·m",
            "C*A*t >= (1 - 2*delta)*B*C*m",
            ("0 < eta <= delta", "C > 0", "B*m > 0", "0 <= cost <= delta*B*m", "(1 + eta)*A*t >= B*m - cost"),
            assumes=LIMITS,
        ),
    ),
    ("(1 - 2*delta)*B*C*m", "(1 - 1.9*delta)*B*C*m"),
)

_RISK = "L <= -(1 + epsilon)*B*b*log(b)"
_STEP_DOWN = Step(
    "believing y, honesty beats reporting b",
    "next/y <= L/b + B*(b - y)/y",
    ("0 < y < b", "L == (1 - b)*l0 + b*l1", "l0 <= B*b", "next <= (1 - y)*l0 + y*l1"),
)
_LOG_STEP = Step(
    "a short step in log b",
    "(b - y)/y <= (1 + epsilon)*(log(b) - log(y))",
    ("0 < y < b <= (1 + epsilon)*y",),
    (LOG_LOWER(x="b/y"), LOG_PRODUCT(a="b/y", b="y")),
)
RISK_BARRIER = Theorem(
    "Limit on the Bayes risk",
    "A bounded proper rule has L(b) ≤ −B·b·ln b, and likewise in 1 − b. So no rule gives pooled-rwm a ratio below "
    "1/ln 2, or wm or pooled-wm one below 2/ln 2.",
    (
        _STEP_DOWN,
        _LOG_STEP,
        *induction(
            "from b = 1 down in short steps",
            "risk_over_b <= -(1 + epsilon)*B*log(b)",
            {"risk_over_b": "0", "b": "1"},
            {"risk_over_b": "risk_over_b + B*rise", "b": "y"},
            ("epsilon > 0", "B > 0"),
            ("rise <= (1 + epsilon)*(log(b) - log(y))",),
        ),
        Step(
            "the highest Bayes risk",
            "L <= (1 + epsilon)*B*log(2)/2",
            ("epsilon > 0", "B > 0", "1/2 <= b <= 1", _RISK),
            (LOG_LOWER(x="2*b"), LOG_PRODUCT(a="2", b="b")),
            assumes=LIMITS,
        ),
    ),
    ("B*log(2)/2", "B*0.693/2"),
)

# Decoys near 1/2 cost WM a whole mistake for the smaller of l0 and l1 there, so B·C is at least this.
_AT_ONE_HALF = "B > 0", "l0 > 0", "l1 > 0", "(l0 + l1)/2 <= 1.01*B*log(2)/2", "ratio >= B/Min(l0, l1)"
_TIPPED = Step(
    "a few decoys who are wholly wrong tip a tie, at little cost",
    "(1 - few)/2 + few > 1/2 and (1 - few)*l + few*worst <= l + few",
    ("0 < few < 1", "0 <= l", "worst <= 1"),
    assumes=LIMITS,
)
_ABOVE_TWO = Step("the ratio", "ratio >= 2.8", _AT_ONE_HALF)
THEOREM_17 = Theorem(
    "RS Theorem 17",
    "No bounded strictly proper rule gives WM no 2-regret at a rate η = Θ(1/√T): its ratio is at least 2.8.",
    (_TIPPED, _ABOVE_TWO),
    (">= 2.8", ">= 2.9"),
    (TIGHTNESS, RISK_BARRIER),
)
THEOREM_30 = Theorem(
    "RS Theorem 30",
    "If ρ is continuous and strictly increasing with ρ(1/2) = 1/2, WM's ratio at a rate η = Θ(1/√T) is at least 2.8.",
    (
        Step(
            "the rule composed with ρ is proper, since ρ(b) beats every report, and so beats ρ(y)",
            "(1 - b)*own0 + b*own1 <= (1 - b)*other0 + b*other1",
            ("(1 - b)*own0 + b*own1 == least", "least <= (1 - b)*other0 + b*other1"),
        ),
        Step(
            "decoys who believe 1/2 report 1/2, and a few who believe 1 or 0 tip the tie",
            "(1 - few)*middle + few*high > 1/2 and (1 - few)*middle + few*low < 1/2",
            ("0 < few < 1", "low < middle < high", "middle == 1/2"),
            assumes=LIMITS,
        ),
        _ABOVE_TWO,
    ),
    ("middle == 1/2", "middle == 0.499"),
    (TIGHTNESS, RISK_BARRIER),
)
THEOREM_27 = Theorem(
    "RS Theorem 27",
    "If ρ is continuous, or is not strictly increasing, WM at a rate η = Θ(1/√T) does not have no 2-regret.",
    (
        Step(
            "Lemma 28, Proposition 29 and Theorem 30 cover every case",
            "ratio > 2",
            (
                "tie <= 0 or ratio >= 2 + tie",
                "tie > 0 or rho0 < 1/2 < rho1 or ratio >= 3",
                "tie > 0 or not rho0 < 1/2 < rho1 or b == 1/2 or ratio >= 2 + Abs(b - 1/2)",
                "tie > 0 or not rho0 < 1/2 < rho1 or b != 1/2 or ratio >= 2.8",
            ),
        ),
    ),
    ("ratio > 2", "ratio > 2.001"),
    (LEMMA_28, PROPOSITION_29, THEOREM_30),
)

THEOREMS = (
    Theorem(
        "RS Proposition 13",
        "Against WM with the standard update, selfish experts can force M ≥ 4m − 2εT, for any ε > 0.",
        (
            ROUNDING_PAYS,
            *induction(
                "one expert votes 0 and one votes 1, and the wrong one believed 1/2 ± ε",
                "m0 + m1 == M*(1/2 + epsilon)",
                {"m0": "0", "m1": "0", "M": "0"},
                {"m0": "m0 + Abs(b0 - r)", "m1": "m1 + Abs(b1 - r)", "M": "M + 1"},
                ("0 < epsilon < 1/2",),
                ("r == 1 and b0 == 1/2 - epsilon and b1 == 1 or r == 0 and b0 == 0 and b1 == 1/2 + epsilon",),
            ),
            Step("the ratio", "M >= 4*Min(m0, m1) - 2*epsilon*M", ("m0 + m1 == M*(1/2 + epsilon)",)),
        ),
        ("4*Min", "4.001*Min"),
    ),
    LEMMA_20,
    Theorem(
        "RS Corollary 21",
        "Against WM with the spherical rule, M ≥ (2 + 1/5)·m can be forced.",
        (Audited("the gap", "strict == 1 and gamma == sqrt(2)/2 - 1/2 and 5*gamma >= 1", rule="spherical"),),
        ("5*gamma", "4*gamma"),
        (LEMMA_20,),
    ),
    _gap_instance(
        "RS Lemma 23",
        "Against WM with a semi-symmetric strictly proper rule, M ≥ (2 + 1/K)·m can be forced, where K = ⌈1/μ⌉.",
        ("f0 + f1 == 1 + 2*gap",),
    ),
    LEMMA_28,
    PROPOSITION_29,
    TIGHTNESS,
    RISK_BARRIER,
    THEOREM_17,
    Theorem(
        "RS Lemma 25, for c > d",
        "With an asymmetric strictly proper rule and c > d, WM's ratio at a rate η = Θ(1/√T) is at least "
        "2 + max((1 − c)/2c, d/4(1 − d)).",
        (
            Step(
                "offsets change the rate by a factor that tends to 1",
                "1 - eta*(l + offset) == (1 - eta*offset)*(1 - rate*l) and eta <= rate <= eta*(1 + 2*eta)",
                (_RATE, "0 <= offset <= 1", "rate*(1 - eta*offset) == eta"),
                assumes=LIMITS,
            ),
            lopsided := Step(
                "believing 1/2, honesty beats both certain reports, whose losses are W0 and W1",
                "ratio*Min(W0, W1) >= 2*Max(W0, W1)",
                ("l0 > 0", "l1 > 0", "l0 + l1 <= Min(W0, W1)", "B >= Max(W0, W1)", "ratio >= B/Min(l0, l1)"),
            ),
            Step(
                "both ways in which c and d can fall on the outcomes",
                "ratio >= 2 + Max((1 - c)/(2*c), d/(4*(1 - d)))",
                (
                    *("0 <= d < c <= 1", "W0 == 1 and W1 == c - d or W0 == 1 - d and W1 == c"),
                    *("ratio >= 2.8", lopsided.claim),
                ),
            ),
        ),
        ("0 <= d < c <= 1", "0 <= d < c + 0.3 and d < 1 and 0 < c <= 1"),
        (THEOREM_17,),
    ),
    THEOREM_30,
    THEOREM_27,
    Theorem(
        "RS Corollary 31",
        "A randomized learner that loses at least 1/2 whenever the weighted majority is wrong does not have "
        "no 1-regret, under the conditions of Theorem 17 or Theorem 27.",
        (
            *induction(
                "over the rounds of the same instance",
                "randomized >= M/2",
                {"randomized": "0", "M": "0"},
                {"randomized": "randomized + q", "M": "M + x"},
                each_time=("x == 1 and q >= 1/2 or x == 0 and q >= 0",),
            ),
            Step("the ratio", "randomized >= (1 + excess/2)*m", ("randomized >= M/2", "M >= (2 + excess)*m")),
        ),
        ("q >= 1/2", "q >= 0.499"),
        (THEOREM_17, THEOREM_27),
    ),
)
