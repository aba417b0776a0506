"""Defensive forecasting, after Vovk (2007). p is the learner's forecast, and g an expert's."""

from typing import Any

from .elementary import EXP_CONVEX, EXP_OF_LOG, EXP_RISES, EXP_SUM, LOG_OF_EXP, LOG_RISES
from .logic import INTERMEDIATE_VALUE, LIMITS, Calculus, Exact, Step, Theorem, Use, induction

_CUMULANT = Calculus(
    "the cumulant has curvature at most 1/4",
    "log(1 - p + p*exp(h)) <= h*p + h^2/8",
    ("0 <= p <= 1",),
    over="h>-oo",
    centre={"h": "0"},
    order=2,
)
_BELOW_EXP = Step(
    "undoing a logarithm",
    "a*exp(-b) <= exp(c)",
    ("a > 0", "log(a) <= b + c"),
    (EXP_OF_LOG(), EXP_SUM(a="log(a)", b="-b"), EXP_RISES(a="log(a) - b", b="c")),
)
_HOEFFDING = Step(
    "the inequality",
    "p*exp(h*(1 - p)) + (1 - p)*exp(-h*p) <= exp(h^2/8)",
    ("0 <= p <= 1",),
    (_CUMULANT(), _BELOW_EXP(a="1 - p + p*exp(h)", b="h*p", c="h^2/8"), EXP_SUM(a="h", b="-h*p")),
)

_FAIR = "p*t1 + (1 - p)*t0 <= 0"
LEMMA_1 = Theorem(
    "Vovk Lemma 1",
    "If t₀ and t₁, the changes in a supermartingale, are continuous in the forecast p, some p makes both at most 0.",
    (
        Step("forecast 0 if t1 ≤ t0 there", "t0 <= 0 and t1 <= 0", (_FAIR, "p == 0", "t1 <= t0")),
        Step("forecast 1 if t1 ≥ t0 there", "t0 <= 0 and t1 <= 0", (_FAIR, "p == 1", "t1 >= t0")),
        Step("otherwise they cross", "t0 <= 0 and t1 <= 0", (_FAIR, "t1 == t0"), assumes=INTERMEDIATE_VALUE),
    ),
    ("t1 == t0", "Abs(t1 - t0) <= 0.001"),
)

_MIXES = "p*exp(kappa*({0})) + (1 - p)*exp(kappa*({1})) <= 1"
_QUADRATIC = "(p - 1)^2 - (g - 1)^2", "p^2 - g^2"
_LOGARITHMIC = "log(g) - log(p)", "log(1 - g) - log(1 - p)"
_GENERAL = "own1 - l1", "own0 - l0"

_RESCALED = Step(
    "dividing through",
    "p*exp(a - c) + (1 - p)*exp(b - c) <= 1",
    ("p*exp(a) + (1 - p)*exp(b) <= exp(d)", "d <= c"),
    (EXP_SUM(a="a - c", b="c"), EXP_SUM(a="b - c", b="c"), EXP_RISES(a="d", b="c")),
)
_SHIFTED = Step(
    "Hoeffding's inequality at h = 2κx",
    "p*exp(2*kappa*x*(1 - p) - kappa*x^2) + (1 - p)*exp(-2*kappa*x*p - kappa*x^2) <= 1",
    ("0 <= p <= 1", "0 <= kappa <= 2"),
    (_HOEFFDING(h="2*kappa*x"), _RESCALED(a="2*kappa*x*(1 - p)", b="-2*kappa*x*p", c="kappa*x^2", d="(2*kappa*x)^2/8")),
)
_LEMMA_2 = Step("with x = g − p", _MIXES.format(*_QUADRATIC), _SHIFTED.given, (_SHIFTED(x="g - p"),))

_MEANS = Step(
    "the geometric mean is at most the arithmetic",
    "p*exp(kappa*(log(g) - log(p))) <= kappa*g + (1 - kappa)*p",
    ("p > 0", "g > 0", "0 <= kappa <= 1"),
    (
        EXP_CONVEX(t="kappa", a="log(g) - log(p)"),
        Exact("exp of a log ratio", "a*exp(log(b) - log(a)) == b", ("a>0", "b>0"))(a="p", b="g"),
    ),
)
_INTERIOR = "0 < p < 1", "0 < g < 1"
_LEMMA_3 = Step(
    "adding both outcomes; the ends are limits",
    _MIXES.format(*_LOGARITHMIC),
    (*_INTERIOR, "0 <= kappa <= 1"),
    (_MEANS(), _MEANS(p="1 - p", g="1 - g")),
    assumes=LIMITS,
)

# l0, l1 and the weight w are functions of g. own0 and own1 are the losses at p.
_MIXABLE = "0 < p < 1", "kappa > 0", "w >= 0", "kappa*g*(1 - g)*w <= 1"
_ALONG_G: dict[str, Any] = {
    "over": "0<g<1",
    "rates": {"l0": "g*w", "l1": "-(1 - g)*w"},
    "centre": {"g": "p", "l0": "own0", "l1": "own1"},
}
_TILT = "log(p) + log(1 - g) + kappa*(own1 - l1) - log(1 - p) - log(g) - kappa*(own0 - l0)"
_TILT_FALLS = Calculus("the tilt has the sign of p − g", f"{_TILT} >= 0", _MIXABLE, falls=True, **_ALONG_G)
_PRODUCT = Exact("exp of a sum of logs", "exp(log(a) + log(b) + c) == a*b*exp(c)", ("a>0", "b>0", "c>-oo"))
_ORDERED = Step(
    "the order of two such products",
    "a*b*exp(c) >= x*y*exp(z)",
    ("a > 0", "b > 0", "x > 0", "y > 0", "log(a) + log(b) + c >= log(x) + log(y) + z"),
    (_PRODUCT(), _PRODUCT(a="x", b="y", c="z"), EXP_RISES(a="log(x) + log(y) + z", b="log(a) + log(b) + c")),
)
_SIDES = {"a": "p", "b": "1 - g", "c": "kappa*(own1 - l1)"}, {"a": "1 - p", "b": "g", "c": "kappa*(own0 - l0)"}
_BALANCE = Step(
    "so has the slope in g",
    "(p - g)*(p*(1 - g)*exp(kappa*(own1 - l1)) - (1 - p)*g*exp(kappa*(own0 - l0))) >= 0",
    (*_MIXABLE, "0 < g < 1"),
    (_TILT_FALLS(), *[_ORDERED(**a, **dict(zip("xyz", b.values(), strict=True))) for a, b in (_SIDES, _SIDES[::-1])]),
)
_PEAK = Calculus("the sum peaks at g = p", _MIXES.format(*_GENERAL), _MIXABLE, (_BALANCE(),), **_ALONG_G)


_LEMMA_4 = Step(
    "inside (0, 1); the ends and any kinks are limits",
    _PEAK.claim,
    (*_MIXABLE, "0 < g < 1"),
    (_PEAK(),),
    assumes=LIMITS,
)


def _regret(name: str, loss: str, lemma: Step, regrets: tuple[str, str], rate: str, bound: str, near: str) -> Theorem:
    """S is the sum over n experts of exp(κ·regret). S1 and S0 are its next values under each outcome."""
    one, zero = (f"exp(kappa*({regret}))" for regret in regrets)
    steps = (
        Step(
            "one term's update",
            "exp(kappa*(R + x)) == exp(kappa*R)*exp(kappa*x)",
            (),
            (EXP_SUM(a="kappa*R", b="kappa*x"),),
        ),
        *induction(
            "over the experts, whose forecasts may depend on p",
            "p*S1 + (1 - p)*S0 <= S",
            {"S": "0", "S0": "0", "S1": "0"},
            {"S": "S + term", "S1": f"S1 + term*{one}", "S0": f"S0 + term*{zero}"},
            (*lemma.given, f"kappa == {rate}"),
            ("term > 0",),
            (Use(lemma, {}),),
        ),
        *induction(
            "over the rounds, forecasting as Lemma 1 says",
            "S <= n",
            {"S": "n*exp(0)"},
            {"S": "S + r*t1 + (1 - r)*t0"},
            each_time=("r == 0 or r == 1", "t0 <= 0 and t1 <= 0"),
        ),
        Step(
            "one term is at most the sum",
            f"R <= {bound}",
            ("kappa > 0", f"kappa == {rate}", "exp(kappa*R) <= S", "S <= n"),
            (LOG_RISES(a="exp(kappa*R)", b="n"), LOG_OF_EXP(a="kappa*R")),
        ),
    )
    shown = bound.replace("log(n)", "ln(n)").replace("kappa", "κ")
    statement = (
        f"Under {loss}, defensive forecasting has regret at most {shown} to n continuous second-guessing experts."
    )
    return Theorem(name, statement, steps, (f"R <= {bound}", f"R <= {near}"), (LEMMA_1,))


THEOREMS = (
    Theorem(
        "Hoeffding's inequality",
        "p·exp(h(1 − p)) + (1 − p)·exp(−hp) ≤ exp(h²/8) for 0 ≤ p ≤ 1 and every real h.",
        (_CUMULANT, _BELOW_EXP, _HOEFFDING),
        ("h^2/8", "h^2/8.01"),
    ),
    LEMMA_1,
    Theorem(
        "Vovk Lemma 2",
        "Under quadratic loss, exp(κ·regret) is a supermartingale for 0 ≤ κ ≤ 2.",
        (_RESCALED, _SHIFTED, _LEMMA_2),
        ("kappa <= 2", "kappa <= 2.001"),
    ),
    Theorem(
        "Vovk Lemma 3",
        "Under log loss, exp(κ·regret) is a supermartingale for 0 ≤ κ ≤ 1.",
        (_MEANS, _LEMMA_3),
        ("kappa <= 1", "kappa <= 1.001"),
    ),
    Theorem(
        "Vovk Lemma 4",
        "Under a proper loss with weight w and no jump, exp(κ·regret) is a supermartingale if κ·p(1 − p)·w ≤ 1.",
        (_TILT_FALLS, _PRODUCT, _ORDERED, _BALANCE, _PEAK, _LEMMA_4),
        ("*w <= 1", "*w <= 1.001"),
    ),
    _regret("Vovk Theorem 1", "quadratic loss", _LEMMA_2, _QUADRATIC, "2", "log(n)/2", "log(n)/2.001"),
    _regret("Vovk Theorem 2", "log loss", _LEMMA_3, _LOGARITHMIC, "1", "log(n)", "0.999*log(n)"),
    _regret(
        "Vovk Theorem 3",
        "a loss in standard form with κ ≤ κ*",
        _LEMMA_4,
        _GENERAL,
        "kappa",
        "log(n)/kappa",
        "0.999*log(n)/kappa",
    ),
)
