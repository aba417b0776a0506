"""What the majority learners guarantee.

In one round, s is an expert's absolute loss and l her loss under the rule. `mean` and A are their weighted means over
the experts, and x is the learner's absolute loss.
"""

from .elementary import LOG_PRODUCT, LOG_QUADRATIC, LOG_UPPER
from .logic import LIMITS, Step, Theorem, induction

_RATE = "eta > 0", "0 < eta*top <= 1/2"
_FALLS = Step(
    "one expert's weight falls by little",
    "log(1 - eta*l) >= -eta*(1 + eta*top)*B*s",
    (*_RATE, "0 <= l <= top", "l <= B*s"),
    (LOG_QUADRATIC(x="eta*l"),),
)
_TOTAL_FALLS = Step(
    "the total weight falls by much",
    "log(1 - eta*A) <= -eta*x/C",
    (*_RATE, "0 <= A <= top", "C > 0", "x <= C*A"),
    (LOG_UPPER(x="1 - eta*A"),),
)
_RESHARED = Step(
    "the logarithm of her new share",
    "log(share*own/total) == log(share) + log(own) - log(total)",
    ("share > 0", "own > 0", "total > 0"),
    (LOG_PRODUCT(a="share", b="own"), LOG_PRODUCT(a="share*own/total", b="total")),
)
_INVARIANT = "share > 0 and log(share) >= log(prior) + eta*M/C - eta*(1 + eta*top)*B*m"
_ROUNDS = induction(
    "over the rounds",
    _INVARIANT,
    {"share": "prior", "M": "0", "m": "0"},
    {"share": "share*own/total", "M": "M + x", "m": "m + s"},
    ("prior > 0", "C > 0"),
    ("own > 0", "total > 0", "log(own) >= -eta*(1 + eta*top)*B*s", "log(total) <= -eta*x/C"),
    (_RESHARED(),),
)
_BOUND = Step(
    "a share is at most 1",
    "M <= C*(B*(1 + eta*top)*m - log(prior)/eta)",
    ("eta > 0", "C > 0", "share <= 1", _INVARIANT),
    (LOG_UPPER(x="share"),),
)
GENERAL_BOUND = Theorem(
    "General upper bound",
    "If 0 ≤ ℓ ≤ Λ, ℓ ≤ B·s, ηΛ ≤ 1/2 and the learner loses at most C·A in every round, then "
    "M ≤ C·(B·(1 + ηΛ)·m + ln(1/prior)/η) against each expert, over the rounds in which she is present.",
    (
        *induction(
            "over the experts",
            "new == old - eta*charged and 0 <= charged <= top*old",
            {"new": "0", "old": "0", "charged": "0"},
            {"new": "new + w*(1 - eta*l)", "old": "old + w", "charged": "charged + w*l"},
            each_time=("w > 0", "0 <= l <= top"),
        ),
        Step(
            "absent experts are charged A, which keeps their shares",
            "present - eta*charged + absent*(1 - eta*A) == (present + absent)*(1 - eta*A)",
            ("charged == present*A",),
        ),
        _FALLS,
        _TOTAL_FALLS,
        _RESHARED,
        *_ROUNDS,
        _BOUND,
    ),
    ("(1 + eta*top)", "(1 + eta*top/2)"),
)

_UNDER_A_LINE = induction(
    "a line under every loss is under their mean",
    "charged >= height*weight + slope*missed",
    {"charged": "0", "weight": "0", "missed": "0"},
    {"charged": "charged + w*l", "weight": "weight + w", "missed": "missed + w*s"},
    each_time=("w > 0", "l >= height + slope*s"),
)
_ROUNDED = "mean >= 1/2 and x == 1 or x == 0"
_THETA_ROUNDED = "mean <= {0} and x == 0 or {0} <= mean <= 1 - {0} and x == mean or mean >= 1 - {0} and x == 1"


def _guarantee(name: str, statement: str, loss: str, line: str, learner: str, factor: str, near_miss: str) -> Theorem:
    """The general bound with B = Λ = 1, for a loss in s that lies above a line, which may depend on the mean."""
    unit = "0 <= s <= 1", "0 <= mean <= 1"
    steps = (
        Step("the loss is between 0 and s", "0 <= l <= s", (*unit, f"l == {loss}")),
        Step("the loss is above the line", f"l >= {line}", (*unit, f"l == {loss}")),
        *_UNDER_A_LINE,
        Step("each round", f"x <= ({factor})*A", (*unit, "s == mean", "A >= 0", f"A >= {line}", learner)),
        Step(
            "the bound",
            f"M <= ({factor})*((1 + eta)*m + log(n)/eta)",
            ("eta > 0", "n >= 1", "prior*n == 1", "share <= 1", f"C == {factor}", "B == 1", "top == 1", _INVARIANT),
            (_BOUND(), LOG_PRODUCT(a="prior", b="n"), LOG_UPPER(x="1")),
        ),
    )
    return Theorem(name, statement, steps, (f"({factor})*", f"({near_miss})*"), (GENERAL_BOUND,))


_LINES = "A0 >= 0", "A1 >= 0", "A0 >= t0", "A1 >= t1"
THEOREMS = (
    GENERAL_BOUND,
    Theorem(
        "The constant C of each learner",
        "If ℓ = 0 at s = 0, then wm, theta-rwm, link-rwm, pooled-wm and pooled-rwm each lose at most C·A in a round, "
        "with C given by the convex envelopes or the Bayes risk.",
        (
            *_UNDER_A_LINE,
            Step(
                "a supporting line of height v at u is at least as steep as the ray to it, since ℓ = 0 at s = 0",
                "A*u >= v*mean",
                ("0 < u <= mean", "0 >= v + slope*(0 - u)", "A >= v + slope*(mean - u)"),
            ),
            Step("wm", "x <= A/v", ("v > 0", "A >= 0", "mean < 1/2 or A/2 >= v*mean", _ROUNDED)),
            Step(
                "theta-rwm",
                "x <= Max(theta/v, 1/far)*A",
                (
                    *("0 < theta <= 1/2", "v > 0", "far > 0", "A >= 0", _THETA_ROUNDED.format("theta")),
                    *("mean < theta or A*theta >= v*mean", "mean < 1 - theta or A*(1 - theta) >= far*mean"),
                ),
            ),
            Step(
                "link-rwm",
                "q <= C*A0 and 1 - q <= C*A1",
                (*_LINES, "C > 0", "C*(t0 + t1) == 1", "q == Min(Max(C*t0, 0), 1)"),
            ),
            Step(
                "pooled-wm errs only on the outcome with the larger mean loss",
                "1 <= Max(A0, A1)/L",
                ("0 <= b <= 1", "L > 0", "(1 - b)*A0 + b*A1 >= L"),
            ),
            Step(
                "pooled-rwm",
                "q <= A0/(2*L) and 1 - q <= A1/(2*L)",
                ("A0 >= 0", "A1 >= 0", "L > 0", "A0/2 + A1/2 >= L", "q*(A0 + A1) == A0"),
            ),
        ),
        ("x <= A/v", "x <= 0.999*A/v"),
    ),
    Theorem(
        "rwm has no finite ratio",
        "For a bounded proper rule ℓ₀(p)/p → 0, so no C gives p ≤ C·ℓ₀(p).",
        (
            Step(
                "believing p, honesty beats a report near 0, whose loss1 tends to `edge`",
                "p > C*l0",
                ("0 < p <= 1/2", "C > 0", "(1 - p)*l0 + p*l1 <= p*edge", "2*C*(edge - l1) < 1"),
                assumes=LIMITS,
            ),
        ),
        ("(edge - l1) < 1", "(edge - l1) < 1.001"),
    ),
    _guarantee(
        "RS section 2.1, WM",
        "With honest experts, Weighted Majority has M ≤ 2·((1 + η)·m + ln(n)/η).",
        *("s", "s", _ROUNDED, "2", "1.999"),
    ),
    _guarantee(
        "RS section 2.1, RWM",
        "With honest experts, Randomized Weighted Majority has M ≤ (1 + η)·m + ln(n)/η.",
        *("s", "s", "x == mean", "1", "0.999"),
    ),
    _guarantee(
        "RS Theorem 12",
        "Weighted Majority with the spherical rule has M ≤ (2 + √2)·((1 + η)·m + ln(n)/η).",
        *("1 - (1 - s)/sqrt(s^2 + (1 - s)^2)", "1 - sqrt(2)*(1 - s)", _ROUNDED, "2 + sqrt(2)", "3.414"),
    ),
    _guarantee(
        "RS Theorem 33",
        "θ-RWM with the Brier rule and θ = 0.382 has M ≤ 2.62·((1 + η)·m + ln(n)/η).",
        *("(s^2 + (1 - s)^2 + 1)/2 - (1 - s)", "2*mean*s - mean^2", _THETA_ROUNDED.format("0.382"), "2.62", "2.618"),
    ),
)
