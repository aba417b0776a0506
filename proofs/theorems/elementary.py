"""Facts about log and exp that the other proofs use."""

from .logic import Calculus, Exact, Step, Theorem

LOG_PRODUCT = Exact("log of a product", "log(a*b) == log(a) + log(b)", ("a>0", "b>0"))
EXP_SUM = Exact("exp of a sum", "exp(a + b) == exp(a)*exp(b)", ("a>-oo", "b>-oo"))
EXP_OF_LOG = Exact("exp undoes log", "exp(log(a)) == a", ("a>0",))
LOG_OF_EXP = Exact("log undoes exp", "log(exp(a)) == a", ("a>-oo",))

LOG_UPPER = Calculus("log lies below its tangent", "log(x) <= x - 1", over="x>0", centre={"x": "1"})
LOG_LOWER = Calculus("log lies above 1 − 1/x", "log(x) >= 1 - 1/x", over="x>0", centre={"x": "1"})
LOG_QUADRATIC = Calculus("the quadratic bound", "log(1 - x) >= -x - x^2", over="0<=x<=1/2", centre={"x": "0"})
EXP_TANGENT = Calculus("exp lies above its tangent", "exp(x) >= 1 + x", over="x>-oo", centre={"x": "0"}, order=2)
LOG_RISES = Step(
    "log rises",
    "(a > b or log(a) <= log(b)) and (a >= b or log(a) < log(b))",
    ("a > 0", "b > 0"),
    (LOG_PRODUCT(a="a/b", b="b"), LOG_UPPER(x="a/b")),
)
EXP_RISES = Step("exp rises", "exp(a) <= exp(b)", ("a <= b",), (EXP_SUM(b="b - a"), EXP_TANGENT(x="b - a")))
_TANGENT_AT = Step(
    "any tangent", "exp(a) >= exp(c)*(1 + a - c)", (), (EXP_SUM(a="c", b="a - c"), EXP_TANGENT(x="a - c"))
)
EXP_CONVEX = Step(
    "exp is convex",
    "exp(t*a) <= t*exp(a) + 1 - t",
    ("0 <= t <= 1",),
    (_TANGENT_AT(c="t*a"), _TANGENT_AT(a="0", c="t*a")),
)
_POWER = Step(
    "(1 − η)^x lies below its chord",
    "exp(x*log(1 - eta)) <= 1 - eta*x",
    ("0 <= x <= 1", "0 < eta < 1"),
    (EXP_CONVEX(t="x", a="log(1 - eta)"), EXP_OF_LOG(a="1 - eta")),
)
LOG_CONCAVE = Step(
    "log is concave",
    "t*log(1 + x) <= log(1 + t*x)",
    ("0 <= t <= 1", "x > 0"),
    (
        EXP_CONVEX(a="log(1 + x)"),
        EXP_OF_LOG(a="1 + x"),
        LOG_RISES(a="exp(t*log(1 + x))", b="1 + t*x"),
        LOG_OF_EXP(a="t*log(1 + x)"),
    ),
)

THEOREMS = (
    Theorem(
        "Logarithm bounds",
        "1 − 1/x ≤ ln x ≤ x − 1 for x > 0, and ln(1 − x) ≥ −x − x² for 0 ≤ x ≤ 1/2.",
        (LOG_UPPER, LOG_LOWER, LOG_QUADRATIC, LOG_PRODUCT, LOG_RISES),
        ("-x - x^2", "-x - 0.77*x^2"),
    ),
    Theorem(
        "Exponential bounds",
        "exp is convex and log is concave, so (1 − η)^x ≤ 1 − ηx for 0 ≤ x ≤ 1.",
        (EXP_SUM, EXP_OF_LOG, LOG_OF_EXP, EXP_TANGENT, EXP_RISES, _TANGENT_AT, EXP_CONVEX, _POWER, LOG_CONCAVE),
        ("<= 1 - eta*x", "<= 1 - 1.001*eta*x"),
    ),
)
