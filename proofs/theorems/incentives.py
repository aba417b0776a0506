"""Which updates make honesty best. RS is Roughgarden and Schrijvers (2017).

Where f is a score, f00 is f(0, 0), f01 is f(0, 1) and so on, with the report first. f0 and f1 are its values at 1/2.
"""

from .logic import Audited, Exact, Step, Theorem, induction

_RATE = "0 < eta < 1"
_EXPECTED_WEIGHT = "b*(1 - eta*(1 - {0})) + (1 - b)*(1 - eta*{0})"
ROUNDING_PAYS = Step(
    "the best report is the likelier outcome",
    f"(b >= 1/2 or {_EXPECTED_WEIGHT.format(0)} > {_EXPECTED_WEIGHT.format('p')}) and "
    f"(b <= 1/2 or {_EXPECTED_WEIGHT.format(1)} > {_EXPECTED_WEIGHT.format('(1 - p)')})",
    (_RATE, "0 < p <= 1"),
)

PROPOSITION_8 = Theorem(
    "RS Proposition 8",
    "A weight update is (strictly) incentive compatible exactly when it is a (strictly) proper scoring rule.",
    tuple(
        Step(
            f"expected weight and expected score order reports alike, by {relation}",
            f"not (b*w*h1 + (1 - b)*w*h0 {relation} b*w*x1 + (1 - b)*w*x0) and not ({scores}) or "
            f"(b*w*h1 + (1 - b)*w*h0 {relation} b*w*x1 + (1 - b)*w*x0) and ({scores})",
            ("w > 0",),
        )
        for relation in (">=", ">")
        for scores in [f"b*h1 + (1 - b)*h0 {relation} b*x1 + (1 - b)*x0"]
    ),
    ("w > 0", "w >= 0"),
)

EQUATION_3_STEP = Step(
    "two rounds at 1/2",
    "(1 + eta*(f0 - 1))*(1 + eta*(f1 - 1)) >= 1 - eta + 2*mu*eta",
    (_RATE, "0 <= f0 <= 1", "0 <= f1 <= 1", "f0 + f1 == 1 + 2*mu"),
)

_NORMALISED = "({} - Min(f01, f10))/(Max(f00, f11) - Min(f01, f10))"
_NEXT_SHARE = "share*(1 - eta*({0} - (share*{0} + {1})))"
_EXPECTED_SHARE = "(1 - b)*" + _NEXT_SHARE.format("{0}0", "others0") + " + b*" + _NEXT_SHARE.format("{0}1", "others1")

THEOREMS = (
    Theorem(
        "RS Example 1",
        "Under the standard update experts round their beliefs, so beliefs of 0.49 and 1 reach the learner as a tie.",
        (
            ROUNDING_PAYS,
            Step(
                "the first expert reports 0",
                f"{_EXPECTED_WEIGHT.format(0)} > {_EXPECTED_WEIGHT.format('p')}",
                (_RATE, "0 < p <= 1", "b == 0.49"),
                (ROUNDING_PAYS(),),
            ),
            Exact("the beliefs favour 1, and the reports tie", "(0.49 + 1)/2 > 1/2 and (0 + 1)/2 == 1/2"),
        ),
        ("0.49", "0.51"),
    ),
    PROPOSITION_8,
    Theorem(
        "RS Proposition 9",
        "With a proper rule, honesty maximises a group's total expected weight, each member's under her own belief. "
        "The converse is Proposition 8, for a group of one.",
        induction(
            "over the members",
            "honest >= lying and (liars == 0 or honest > lying)",
            {"honest": "0", "lying": "0", "liars": "0"},
            {"honest": "honest + w*own", "lying": "lying + w*other", "liars": "liars + lies"},
            each_time=("w > 0", "own >= other", "lies == 0 or own > other"),
        ),
        ("own >= other", "own >= other - 0.001"),
        (PROPOSITION_8,),
    ),
    Theorem(
        "RS Corollary 10",
        "The update 1 − η(p − r)² is strictly incentive compatible.",
        (Audited("properness", "strict == 1", rule="1 - eta*(p - r)^2", kind="score", parameters=("0<eta<1",)),),
        ("(p - r)^2", "Abs(p - r)^2.001"),
        (PROPOSITION_8,),
    ),
    Theorem(
        "RS Proposition 11",
        "The spherical update is a strictly proper scoring rule.",
        (
            Audited(
                "properness",
                "strict == 1",
                rule="1 - eta*(1 - (1 - Abs(p - r))/sqrt(p^2 + (1 - p)^2))",
                kind="score",
                parameters=("0<eta<1",),
            ),
        ),
        ("(1 - p)^2)", "(1 - p)^2 + 0.001)"),
    ),
    Theorem(
        "RS Proposition 14",
        "A bounded strictly proper rule is a positive affine image of one whose scores run from 0 to 1.",
        (
            Step(
                "the ends are 0 and 1",
                f"Min({_NORMALISED.format('f01')}, {_NORMALISED.format('f10')}) == 0 and "
                f"Max({_NORMALISED.format('f00')}, {_NORMALISED.format('f11')}) == 1",
                ("f00 > f10", "f11 > f01"),
            ),
            Step("the scale is positive", "Max(f00, f11) - Min(f01, f10) > 0", ("f00 > f10", "f11 > f01")),
            Step(
                "strict properness carries over",
                "b*(h1 - a)/s + (1 - b)*(h0 - a)/s > b*(x1 - a)/s + (1 - b)*(x0 - a)/s",
                ("s > 0", "b*h1 + (1 - b)*h0 > b*x1 + (1 - b)*x0"),
            ),
        ),
        ("s > 0", "s != 0"),
    ),
    Theorem(
        "RS Proposition 19",
        "A symmetric strictly proper rule has a positive gap γ.",
        (
            Step(
                "believing 1/2, honesty beats reporting 1",
                "f0 - 1/2 > 0",
                ("f0 == f1", "f11 == 1", "f10 == 0", "f0/2 + f1/2 > f10/2 + f11/2"),
            ),
        ),
        ("- 1/2 > 0", "- 1/2 > 0.001"),
    ),
    Theorem(
        "RS equation (3)",
        "Reporting 1/2 on a 0 and on a 1 multiplies a weight by at least 1 − η + 2μη.",
        (EQUATION_3_STEP,),
        ("2*mu*eta", "2.001*mu*eta"),
    ),
    Theorem(
        "wsu is truthful for shares",
        "With any bounded proper loss, honesty maximises an expert's expected share under the weighted-score update, "
        "whatever the others report. With the loss scaled to [0, 1] and η < 1, the shares stay positive and sum to 1.",
        (
            Step(
                "honest losses h against any other report's x",
                f"{_EXPECTED_SHARE.format('h')} >= {_EXPECTED_SHARE.format('x')}",
                (_RATE, "0 <= share <= 1", "(1 - b)*h0 + b*h1 <= (1 - b)*x0 + b*x1"),
            ),
            Step("positivity", "share*(1 - eta*(loss - mean)) > 0", (_RATE, "share > 0", "loss <= 1", "mean >= 0")),
            *induction(
                "over the experts",
                "new == old - eta*(charged - old*mean)",
                {"new": "0", "old": "0", "charged": "0"},
                {"new": "new + share*(1 - eta*(loss - mean))", "old": "old + share", "charged": "charged + share*loss"},
            ),
            Step("the sum", "new == 1", ("new == old - eta*(charged - old*mean)", "old == 1", "charged == mean")),
        ),
        ("0 <= share <= 1", "0 <= share <= 1.001"),
    ),
)
