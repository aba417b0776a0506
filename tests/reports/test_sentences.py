"""What an audit says around its verdict is true too."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from propriety import InputError, Rule, Undecided, audit, bounds, standard_form
from propriety.proofs.audit import gaming
from propriety.proofs.core.facts import Facts
from propriety.proofs.core.shape import require_fair_jumps
from propriety.proofs.search.advisor import Search
from rule_reference import p, r


@pytest.mark.parametrize(
    ("loss", "style"),
    [
        ("-(p - r)^2", "reverse"),
        ("(1 - p - r)^2", "reverse"),
        ("(p - (3/4 - r/2))^2", "reverse"),
        ("(p - (1/4 + r/2))^2", "hedge"),
        ("(p - 1/2)^2 + r", "hedge"),
        ("(p - (2/5 + r/2))^2", None),  # a believer in 0.4 is pulled past 1/2
        ("Abs(p - r)", "extremise"),
    ],
)
def test_a_style_holds_at_every_belief(loss, style):
    assert audit(loss, "loss").gaming.style == style


@pytest.mark.parametrize(
    "loss",
    [
        "Abs(p - r) - 1/(1 + 10^6*(p - 0.3721)^2)",
        "Abs(p - r) - 0.3/(1 + 10^8*(p - 0.6113)^2)",
        "Min(-log(1 - Abs(p - r)), 2) - 0.4/(1 + 10^7*(p - 0.713)^2)",
        "Min(-log(1 - Abs(p - r)), 2)",
    ],
)
def test_a_repair_is_as_near_to_gaming_as_it_says(loss):
    found, reports = audit(loss, "loss"), np.linspace(1e-9, 1 - 1e-9, 1_000_001)
    zero, one = (sp.lambdify(p, found.rule.expression.subs(r, k), "numpy")(reports) for k in (0, 1))
    assert found.gaming.repair or "10^" in loss
    for belief in (0.1, 0.4, 0.6, 0.7) if found.gaming.repair else ():
        honest = sum(
            x * found.gaming.repair.expression.subs({p: belief, r: k}) for k, x in enumerate((1 - belief, belief))
        )
        assert honest <= (zero + belief * (one - zero)).min() + float(found.gaming.repair_gap) + 1e-12


def test_a_formula_that_is_written_wrongly_is_not_shown(monkeypatch):
    monkeypatch.setattr(gaming, "closed_form", lambda kernel, term, span=None: term + term**2)
    found = audit("(1 + 37*r/11)*(p - r)^2").gaming  # Audits are remembered, so no other test may use this rule.
    assert (found.best_response is not None, found.repair) == (True, None)


def test_a_repair_and_a_standard_form_keep_the_values_at_the_ends():
    repair = audit("(p^2 - r)^2 + 100*(Abs(p - r) == 1)", "loss").gaming.repair
    assert repair.expression.subs({p: 0, r: 1}) == 101
    form = standard_form("Piecewise((-100, (p == 0) & (r == 0)), (oo, p == 0), ((p - r)^2, True))", 0, 1, "loss")
    assert form.rule.expression.subs({p: 0, r: 0}) == -100
    assert re.search(r"0 +at p = 0", str(audit(Rule.from_bayes_risk("p*(1 - p) + 1 - (p == 0)"))))


def test_a_score_for_decisions_is_not_taken_for_a_loss():
    with pytest.raises(InputError, match="--loss or --score"):
        standard_form("1 - (p - r)^2", 0, 1)
    assert standard_form("1 - (p - r)^2", 0, 1, "score").decision.formulas == (p,)


def test_the_weight_of_a_rule_that_jumps_includes_its_mass():
    assert re.search(r"1 +as a point mass at p = 0.3", str(audit("cost-weighted", parameters={"c": 0.3})))
    assert "point mass" not in str(audit("winkler", parameters={"c": 0.3}))


def test_a_penalty_on_certain_errors_alone_leaves_a_rule_mixable():
    assert audit("(p - r)^2 + 100*(Abs(p - r) == 1)").constant("mixability").formula == "2"


@pytest.mark.parametrize(("sign", "kind"), [("-", "loss"), ("", "score")])
def test_the_direction_is_inferred_where_every_certain_report_is_infinitely_bad(sign, kind):
    assert audit(f"{sign}((0.9*r + 0.05)*log(p) + (0.95 - 0.9*r)*log(1 - p))").rule.kind == kind


def test_a_familys_constant_is_called_absent_only_if_some_member_lacks_it():
    assert bounds("power", ["k>1"], columns=["mixability", "wm"]).rows[0].undecided == ("mixability", "wm")
    assert audit("-a*log(1 - Abs(p - r))", parameters=["a>0"]).constant("wm") is None
    improper = audit("Abs(p - r)^k", "loss", ["3<=k<=4"])
    assert improper.constant("mixability") is None
    with pytest.raises(Undecided, match="not proper"):
        improper.constant("worst_shift")


def test_a_verdict_on_a_standard_form_says_so_everywhere(propriety_command):
    command = "audit", "(1+r)*(p-100*r)^2", "--decisions", "0..100", "--loss"
    text = propriety_command(*command, "--html", "page.html", "--certificate", "c.json").out
    for shown in (text, Path("page.html").read_text("utf-8"), propriety_command(*command, "--json").out):
        assert "about the standard form only" in shown
        assert "best strategy" not in shown
        assert "Honesty is" not in shown
    assert "true of the standard form, and not of that loss" in propriety_command("check", "c.json").out


def test_the_first_line_says_what_an_outcome_is():
    assert "The outcome r is 0 or 1." in str(audit("brier")).splitlines()[0]


def test_the_list_of_what_check_trusts_is_all_that_it_loads():
    root = Path(__file__).parents[2]
    listed = (root / "docs" / "trust.md").read_text("utf-8").partition("### What only a printed report")[0]
    program = "import sys, propriety; [propriety.check(x) for x in sys.argv[1:]]; print(*sys.modules)"
    stored = [root / "tests" / "stored" / f"certificate-{name}.json" for name in ("2-chords", "categories-1-norm")]
    loaded = subprocess.check_output([sys.executable, "-c", program, *stored], text=True).split()
    ours = [name for name in loaded if name.startswith("propriety.") and not re.search("opinion|evaluator", name)]
    files = [name for name in ours if not any(other.startswith(f"{name}.") for other in ours)]
    assert "sympy" not in loaded and not [name for name in ours if re.search("search|audit|reading|reports", name)]
    assert len(files) > 30 and [name for name in files if f"`{name.rpartition('.')[2]}`" not in listed] == []


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("(p-r)^2 - exp(50)*(p==1)", "5.2e+21 less"),
        ("(p-r)^2 - 10^400*(p==1)", "1.0e+400 less"),
        ("10^400*(p-r)^2", "2e-400"),
        ("3*(p-r)^2/10^400", "6.666666667e+399"),
    ],
)
def test_numbers_that_no_float_holds_are_written_truly(rule, words):
    assert words in str(audit(rule, "loss"))


def test_a_rule_with_a_pole_between_finite_values_is_unbounded():
    assert not audit("(p-r)^2 + Piecewise((0, p==1/2), (1/Abs(p - 1/2), True))", "loss").bounded
    assert audit("(p-r)^2 + Piecewise((0, p==1/2), (Abs(p - 1/3), True))", "loss").bounded


def test_an_error_about_decisions_names_no_other_place():
    with pytest.raises(InputError, match=r"for some decision from 0 to 10$"):
        standard_form("(p-r)^2 + 1/(p-7)^2", 0, 10, "loss")
    with pytest.raises(InputError, match=r"^gamma, beta and betainc are known only"):
        audit("(p-r)^2 + gamma(p + 1)", "loss")


@pytest.mark.parametrize(("end", "outcome"), [(0, "1 - r"), (1, "r")])
def test_a_jump_at_an_end_is_reported_at_that_end(end, outcome):
    facts = Facts(Rule.of(f"(p - r)^2 + ({outcome})*(p != {end})", "loss"), (), Search())
    with facts.working(), pytest.raises(Undecided, match=f"the jump at p = {end} "):
        require_fair_jumps(facts.kernel, facts.shape)


def test_a_fix_comes_after_the_members_that_need_it():
    report = str(audit("Sum((p[i] - r[i])^2) + k*Sum(p[i]^2) - 2*k*p[y]", "loss", ["k=-3..3"]))
    assert report.index("It is improper for -3 <= k < -1") < report.index("Fix:")


def test_an_authors_p_is_told_apart_from_the_probability():
    words = "Elsewhere, p is the sigmoid of what that formula calls p."
    assert words in str(audit("(sigmoid(p) - r)^2", scale="logit"))


def test_a_gain_beyond_the_floats_is_no_crash():
    assert "How much" in str(audit("exp(1000*Abs(p - r))"))


def test_outputs_and_constants_in_other_units_are_said_to_be_probabilities(propriety_command):
    assert "outputs whose probability is" in str(audit("(1 + r)*(p/100 - r)^2", scale=100))
    assert "outputs whose probability is" not in str(audit("(1 + r)*(p - r)^2"))
    assert "as a probability" in propriety_command("audit", "(p/100 - r)^2", "--scale", "100", "--constants").out


def test_a_best_report_that_is_undecided_leaves_the_verdict(propriety_command):
    done = propriety_command("audit", "1e20 - p[y]", "--loss", "--belief", "0.5,0.5", "--verdict-only")
    assert done.status == 1 and "this is undecided" in done.out
