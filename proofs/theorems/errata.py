"""False statements, each with a counterexample. The near miss spoils the counterexample."""

from .logic import Audited, Exact, Step, Theorem, induction

_OFFSET = "(p - r)^2 + 10*r"


def _refuted(name: str, statement: str, near_miss: tuple[str, str], *steps: Step) -> Theorem:
    return Theorem(name, statement, steps, near_miss, is_erratum=True)


def _share(report: str) -> str:
    """The expected share of an expert who believes 1/2, beside one of equal weight who reports 1, with η = 1/2."""
    on_zero, on_one = f"(1 - ({report})^2/2)", f"(1 - (1 - {report})^2/2)"
    return f"({on_zero}/({on_zero} + 1/2) + {on_one}/({on_one} + 1))/2"


THEOREMS = (
    _refuted(
        "RS Corollary 10, as printed",
        "The update (1 − η(p − r))² is incentive compatible.",
        ("(1 - (p - r)/10)^2", "1 - (p - r)^2/10"),
        Audited("with η = 1/10 it is improper", "improper == 1", rule="(1 - (p - r)/10)^2", kind="score"),
    ),
    _refuted(
        "RS Definition 24, that c > d",
        "Every normalised strictly proper rule has c > d.",
        ("10*r", "r/2"),
        Audited("Brier + 10r", "strict == 1 and c == 1/11 and d == 10/11", rule=_OFFSET),
    ),
    _refuted(
        "RS Lemma 25, without c > d",
        "With any asymmetric strictly proper rule, WM's ratio is at least 2 + max((1 − c)/2c, d/4(1 − d)).",
        ("10*r", "r/2"),
        Audited("Brier + 10r", "2 + Max((1 - c)/(2*c), d/(4*(1 - d))) == 7 and wm == 4", rule=_OFFSET),
    ),
    _refuted(
        "RS Lemma 25, its instance",
        "In the proof's instance, after t > c/(1 − c) pairs of rounds the expert with one more mistake is the heavier.",
        ("t=3", "t=300"),
        Audited("Brier + 0.9r has c > d", "c == 10/19 and d == 9/19", rule="(p - r)^2 + 0.9*r"),
        Exact(
            "she is the lighter, whichever expert she is",
            "t > c/(1 - c) and (1 - c*eta)^(t + 1)*(1 - d*eta)^t < (1 - eta)^t "
            "and (1 - eta)^(t + 1) < (1 - c*eta)^t*(1 - d*eta)^(t + 1)",
            ("c=10/19", "d=9/19", "eta=1/100", "t=3"),
        ),
    ),
    _refuted(
        "RS Theorem 30, its asymmetric constant",
        "In the asymmetric case, WM's ratio is at least 2 + max((1 − c)/4c, d/8(1 − d)).",
        ("10*r", "r/2"),
        Audited("Brier + 10r, whose ρ is the identity", "2 + Max((1 - c)/(4*c), d/(8*(1 - d))) > wm", rule=_OFFSET),
    ),
    _refuted(
        "RS Theorem 30, its semi-symmetric constant",
        "The printed constant 1/⌈1/μ⌉, which lacks a '2 +', rules out no 2-regret.",
        ("mu < 2", "2 + mu < 2"),
        Audited("for Brier it is 1/4", "mu == 1/4 and mu < 2", rule="brier"),
    ),
    _refuted(
        "RS Proposition 14, for unbounded rules",
        "Every strictly proper rule can be normalised to run from 0 to 1.",
        ("log", "brier"),
        Audited("the log rule", "strict == 1 and bounded == 0", rule="log"),
    ),
    _refuted(
        "RS section 7.2, that Lemma 20 is tight",
        "Lemma 20's instance cannot do better than 2 + γ.",
        ("pairs=21", "pairs=17"),
        Exact(
            "with Brier and a shorter first phase, the first expert still leads in the last round",
            "(1 - eta/4)^(2*pairs)*(1 - eta)^(k - 1) > (1 - eta)^pairs and (2*pairs + k)/pairs > 2 + 1/4",
            ("eta=1/100", "pairs=21", "k=10"),
        ),
    ),
    _refuted(
        "RS Theorem 33, its pointwise step",
        "Each expert's Brier loss has s² ≥ s/2.62.",
        ("s=1/10", "s=1/2"),
        Exact("a nearly right expert", "s^2 < s/2.62", ("s=1/10",)),
    ),
    _refuted(
        "RS Theorems 12 and 33, for η = O(1/√T)",
        "The guarantees hold for any η = O(1/√T).",
        ("eta*T^2 == 1", "eta^2*T == 1"),
        *induction(
            "the weight of an expert who is always wrong",
            "1 - t*eta <= w <= 1",
            {"w": "1", "t": "0"},
            {"w": "w*(1 - eta)", "t": "t + 1"},
            ("0 < eta < 1",),
        ),
        Step(
            "with η = 1/T², two of them outvote a perfect expert in every round",
            "2*w > 1",
            ("T > 2", "eta > 0", "eta*T^2 == 1", "0 <= t <= T", "1 - t*eta <= w <= 1"),
        ),
    ),
    _refuted(
        "RS Proposition 9, read as collusion-proof",
        "Under a strictly proper rule, no group can gain on every outcome by misreporting together.",
        ("x=1/2", "x=0.7"),
        Exact(
            "beliefs 0.2 and 0.8 cut their joint Brier loss from 0.68 by both reporting 1/2",
            "0.2^2 + 0.8^2 == 0.68 and 2*x^2 < 0.68 and 2*(1 - x)^2 < 0.68",
            ("x=1/2",),
        ),
    ),
    _refuted(
        "RS greedy instance, as printed",
        "The second punishing round has b₀ = 0, b₁ = 1/2 and b₀ = 1.",
        ("b0 == 1", "b2 == 1"),
        Step("it gives the first expert two beliefs, and the third none", "not (b0 == 0 and b1 == 1/2 and b0 == 1)"),
    ),
    _refuted(
        "rwm is truthful for shares",
        "With a proper rule, honesty maximises an expert's expected normalised weight under rwm.",
        ("x=0.51", "x=0.49"),
        Exact(
            "believing 1/2 beside an equal who reports 1, with Brier and η = 1/2, reporting x pays",
            f"{_share('x')} > {_share('1/2')}",
            ("x=0.51",),
        ),
    ),
)
