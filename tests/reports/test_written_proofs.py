"""A written proof reaches its theorem, defines its symbols, says who checked what, and compiles."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from propriety import InputError, audit
from propriety.proofs.response import standard_form
from propriety.reports.proof import arguments
from propriety.reports.proof.whole import written_proof
from propriety.symbolic.catalogue import NAMES

HOSTILE = ["γ*my_w*b*(p - r)^2*(p<2 & p>-1)", "--param", "γ>0", "--param", "my_w=2", "--param", "b=3"]
FOCAL = "-r*(1 - p)^g*log(p) - (1 - r)*p^g*log(1 - p)"
WEIGHTED = "Sum(w[i]*(p[i] - r[i])^2)"
# The weight of each summand is 1/p − 3/2, which is negative above 2/3.
MERGED = "-log(p[y]) - 3/4*Sum((p[i] - r[i])^2)"
# Its second derivative along the edge between the outcomes 1 and 2 is 0 at the middle, and nowhere else.
FLAT_AT_A_POINT = (
    "3*(p[1] - p[2])^4 - 4*(p[1] - p[2])^3*(r[1] - r[2]) + (p[3] - r[3])^2"
    " + 2*p[3]*(p[1] - p[2])^2/9 - r[3]*(p[1] - p[2])^2/9 - 2*p[3]*(p[1] - p[2])*(r[1] - r[2])/9"
)
# One of each kind of proof, for the laws that every proof must keep.
KINDS = [
    *((name, {}) for name in NAMES),
    *((name, {"outcomes": size}) for name in ("log", "spherical", "cost-weighted", "hedge") for size in (3, "any")),
    (FOCAL, {"parameters": "g>=0"}),
    (FOCAL, {"parameters": "g=1"}),
    ("u*r*(1 - p)^2 + v*(1 - r)*p^2", {"kind": "loss", "parameters": ["u>0", "v>0"]}),
    ("(p - r)^2", {"reports": "0.1..0.9"}),
    ("(p - r)^2", {"reports": "0.1,0.5,0.9"}),
    ("(1 - p[y])^2", {"outcomes": 2}),
    (MERGED, {}),
    (WEIGHTED, {"outcomes": 3, "parameters": "w=[1, 2, -1/2]"}),
    ("Sum((P[i] - R[i])^2) - log(p[y])", {"outcomes": 3}),
    ("y != argmax(p)", {"outcomes": 3}),
]
GREEK = "alpha|beta|gamma|delta|eta|theta|kappa|lambda|mu|rho|psi|Psi|phi|Lambda|Sigma|ell"
SYMBOL = re.compile(rf"\\(?:mathsf|mathit|tilde){{[^}}]*}}|\\(?:{GREEK})(?![a-z])|\\[a-zA-Z]+|[a-zA-Z]")


def proof_of(rule, **options):
    return written_proof(audit(rule, **options)).as_markdown()


def paragraph(written, label):
    """From a label up to the next."""
    return written.partition(f"**{label}**")[2].partition("**")[0]


def undefined_symbols(written):
    """The symbols that first appear in a sentence with no "let" in it."""
    known, undefined = {"e"}, []
    for sentence in re.split(r"(?<=\.) (?=[A-Z])|\n\n", written):
        formulas = " ".join(re.findall(r"\$+([^$]+)\$+", sentence))
        formulas = re.sub(r"\\(text|operatorname|begin|end|mathbf){[^}]*}", "", formulas)
        found = [x for x in SYMBOL.findall(formulas) if len(x) == 1 or "{" in x or re.fullmatch(GREEK, x[1:])]
        if not re.search(r"\b[Ll]et\b", sentence):
            undefined += [x for x in dict.fromkeys(found) if x not in known]
        known |= set(found)
    return undefined


@pytest.mark.parametrize(
    ("rule", "options", "steps", "missteps"),
    [
        ("brier", {}, [r"\ell_0(p) = p^{2}", "w(p) = 2", r"equality at $p = \frac{1}{2}$", r"\kappa^* = 2"], ["jumps"]),
        ("spherical", {}, ["(decided by z3).** For $0 < p < 1$, $2 p^{2} - 2 p + 1 > 0$", "interval enclosures"], []),
        # The weight jumps, so it is analytic only piece by piece.
        ("ln2", {}, [r"On leaving $p = \frac{1}{2}$, it jumps", "no piece on which $w$ is 0"], ["$w$ is analytic"]),
        ("cost-weighted", {}, ["for $0 < p < c$ the losses are constant"], ["is strictly proper"]),
        ("absolute", {}, [r"= \frac{4}{9}", r"The second is less by $\frac{1}{9}$", r"$\rho(p) = 1$"], [r"\beta"]),
        # With no closed form for the best report, p is the report, and no longer the belief.
        (FOCAL, {"parameters": "g=1"}, [r"Everywhere $p - \beta(p) \le 0.126"], [r"\rho(p) - p"]),
        ("Abs(p - r)^k", {"parameters": "k>0"}, ["strictly proper when $k = 2$", "Case $k > 2$", "No proper rule"], []),
        ("(p - r)^2", {"reports": "0.1,0.5,0.9"}, ["The reports next to it expect to lose more"], ["ties with"]),
        ("cost-weighted", {"parameters": "c=1/2", "reports": "0.1,0.2,0.9"}, [r"$\frac{1}{5}$ ties with"], []),
        (
            "Min(Max(p, 1/4), 3/4)^2 - 2*r*Min(Max(p, 1/4), 3/4)",
            {"kind": "loss", "reports": "1/4..9/10"},
            [r"for $\frac{3}{4} < p < \frac{9}{10}$ the losses are constant"],
            [r"for $0 < p < \frac{1}{4}$ the"],
        ),
        ("(p - r)^2", {"kind": "loss", "decisions": "1,2,3"}, ["nothing to prove"], [r"\in [0, 1]", "Theorem"]),
        ("rps", {}, ["each in $P_i$ and $R_i$", "The same.", r"\kappa^* = \frac{2}{K - 1}"], []),
        (
            "spherical",
            {"outcomes": "any"},
            [r"Let $S = \sum_i p_i^{2}$", "and positive when", "strictly proper (on paper: Cross slopes)"],
            ["Part"],
        ),
        ("spherical", {"outcomes": 3}, ["(on paper: The worst edge of a norm)"], [r").** $\kappa"]),
        (MERGED, {}, ["$w > 0$ below $1/2$", "strictly proper (on paper: Merging)"], []),
        (FLAT_AT_A_POINT, {"outcomes": 3}, ["at some point of each edge", "isolated"], ["definite inside every face"]),
        (WEIGHTED, {"outcomes": 3, "parameters": "w=[1, 2, 1]"}, ["**For $i$ = 1 and 3.**", "**For $i$ = 2.**"], []),
        ("y != argmax(p)", {"outcomes": 3}, ["3 outcomes, but not strictly", "by z3", "These are equal"], ["always"]),
        ("(1 - p[y])^2", {}, ["Take $K = 3$", r"\frac{52}{125}"], []),
    ],
)
def test_the_steps(rule, options, steps, missteps):
    written = proof_of(rule, **options).partition("## Arguments on paper")[0]
    assert [step for step in steps if step not in written] == []
    assert [step for step in missteps if step in written] == []


@pytest.mark.parametrize(("rule", "options"), KINDS, ids=str)
def test_every_symbol_is_defined_and_every_citation_is_stated(rule, options):
    proof, _, on_paper = proof_of(rule, **options).partition("## Arguments on paper")
    assert undefined_symbols(proof) == []
    assert [title for title in re.findall(r"\(on paper: ([^)]+)\)", proof) if f"**{title}.**" not in on_paper] == []
    cited = " ".join(re.findall(r"(?:\(|with )Lemmas? ([^)]+)\)", proof))
    assert set(re.findall(r"\d+", cited)) == set(re.findall(r"\*\*Lemma (\d+)", proof))
    assert "@" not in proof


def test_an_undefined_symbol_is_noticed():
    assert undefined_symbols(r"Let $p$ be a report. It depends on $p$ and $\Sigma$. So $\mathsf{C} = 1$.") == [
        r"\Sigma",
        r"\mathsf{C}",
    ]


def test_each_argument_defines_its_own_symbols():
    def with_premises(argument):
        return " ".join([*map(with_premises, argument.rests_on), argument.text])

    every = [each for each in vars(arguments).values() if isinstance(each, arguments.Argument)]
    setting = r"Let $\ell$, $p$, $y$, $i$ and $j$ be as in the rule."
    assert every and [x for each in every for x in undefined_symbols(f"{setting} {with_premises(each)}")] == []


def test_a_constant_is_derived_in_every_case():
    derivation = paragraph(proof_of("winkler"), "The ratio of pooled-rwm.")
    cases = " ".join(re.findall(r"Case \$([^$]+)\$:", derivation))
    assert re.search(r"0 < c", cases) and re.search(r"c +< 1", cases) and r"c = \frac{1}{2}" in cases
    assert "every case" not in derivation


def test_a_lemma_about_a_parameter_is_stated_in_that_parameter():
    lemmas = proof_of(FOCAL, parameters="g>=0").partition("## Lemmas")[2].partition("##")[0]
    assert "For $g > 0$, $2^{g} g" in lemmas and "0 < p < 1" not in lemmas


def test_a_standard_form_has_its_link():
    logistic = proof_of(standard_form("log(1 + exp(-(2*r - 1)*p))").rule)
    hinge = proof_of(standard_form("Max(0, 1 - (2*r - 1)*p)").rule)
    assert r"$\psi(p) = \log{\left(\frac{p}{1 - p} \right)}$" in logistic and r"$\psi(1) = \infty$" in logistic
    assert r"For $0 < p < \frac{1}{2}$, $\psi(p) = -1$" in hinge and r"\psi(1) = \infty" not in hinge
    assert undefined_symbols(hinge.partition("## Arguments")[0]) == []
    assert r"\psi" not in proof_of("log")


def test_a_ratio_keeps_its_caveat():
    assert "That it is no more, and that it is no less, are machine-checked theorems" in proof_of("brier")
    for caveat in ("lines and chords into them is on paper", "is judged on her belief"):
        assert caveat in proof_of("absolute")
    assert "machine-checked theorems" not in proof_of("log")


def test_our_letters_give_way_to_parameters():
    written = proof_of("s*theta*(p - r)^2", parameters={"s": 2, "theta": 3})
    assert r"Let $\tilde{\theta}$ run" in written and r"\mathsf{v}_r(\tilde{s})" in written
    assert r"\tilde" not in proof_of("brier")


def test_every_lemma_is_stated():
    found = audit("spherical")
    lemmas = [
        each for each in found.certificate()["evidence"]["rule"].values() if isinstance(each, dict) and "by" in each
    ]
    assert written_proof(found).as_markdown().count("**Lemma") == len(lemmas)


def test_the_command(propriety_command):
    assert propriety_command("audit", *HOSTILE, "--proof", "proof.tex").status == 0
    written = Path("proof.tex").read_text("ascii")
    assert r"\mathit{my\_w}" in written and r"Let $\tilde{b}$ be her belief" in written and r"\&" in written
    assert "FILE.tex or FILE.md" in propriety_command("audit", "brier", "--proof", "proof.pdf").err
    undecided = propriety_command(
        "audit", "--loss", "(p-r)^2 + Max(0, p-cos(p)) - Max(p-cos(p), 0)", "--proof", "no.md"
    )
    assert undecided.status == 3 and not Path("no.md").exists()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("arguments", [*([name] for name in NAMES), HOSTILE], ids=lambda each: each[0])
def test_it_compiles(arguments, propriety_command):
    assert propriety_command("audit", *arguments, "--proof", "proof.tex").status < 2
    table = propriety_command("bounds", *arguments, "--format", "latex", "--decimals").out
    Path("table.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}")
    for name in "proof.tex", "table.tex":
        done = subprocess.run(["pdflatex", "-interaction=nonstopmode", name], capture_output=True, check=False)
        assert done.returncode == 0, done.stdout[-1000:]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize(("rule", "options"), KINDS[len(NAMES) :], ids=str)
def test_each_kind_of_proof_compiles(rule, options, tmp_path):
    (tmp_path / "proof.tex").write_text(written_proof(audit(rule, **options)).as_latex(), "ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "proof.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout[-1000:]


def test_a_decimal_is_printed_only_to_digits_that_are_sure():
    tiny = " + ".join(f"log(1 + exp(-{k}))" for k in range(170, 174))
    assert r"2.2967" in proof_of(f"(p - r)^2*({tiny})", kind="loss", reports="0,0.5,1")


@pytest.mark.parametrize(
    ("rule", "name", "options", "own", "theirs"),
    [
        ("p[y]^(j - 1)/Sum(p[i]^j)^((j - 1)/j)", "j>1", {"kind": "score"}, r"p_{\tilde{j}}", "p_i^{j - 1}"),
        ("Sum((p[i] - r[i])^2) + h0", "h0=1", {"outcomes": 3}, r"\tilde{h}_0", "h_{0} = 1"),
        ("p1*Sum((p[i] - r[i])^2)", "p1=2", {"outcomes": 3}, "p_i", r"\mathit{p1} = 2"),
        ("e*exp(1)*(p - r)^2", "e=2", {}, "2 e", r"\mathtt{e} = 2"),
    ],
)
def test_a_parameter_does_not_look_like_one_of_the_proofs_own_symbols(rule, name, options, own, theirs):
    written = proof_of(rule, parameters=name, **options)
    assert own in written and theirs in written


def test_two_names_that_look_alike_are_refused():
    with pytest.raises(InputError, match="look alike"):
        proof_of("alpha*r*(1 - p)^2 + α*(1 - r)*p^2", kind="loss", parameters=["alpha=1", "α=2"])


def test_a_target_that_is_undecided_gets_no_proof(propriety_command):
    done = propriety_command("audit", "(x - y)^2*(1 + (y == sqrt(2)))", "--target", "mean", "--proof", "x.md")
    assert done.status == 3 and not Path("x.md").exists()
