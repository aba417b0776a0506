"""A written proof has the certificate's own steps, keeps a user's text as text, and compiles."""

import shutil
import subprocess
from pathlib import Path

import pytest
from propriety import audit
from propriety.reports.proof.whole import written_proof
from propriety.symbolic.catalogue import NAMES

HOSTILE = ["γ*my_w*b*(p - r)^2*(p<2 & p>-1)", "--param", "γ>0", "--param", "my_w=2", "--param", "b=3"]


@pytest.mark.parametrize(
    ("rule", "options", "steps"),
    [
        ("brier", {}, [r"\ell_0(p) = p^{2}", "w(p) = 2", r"supremum at $p = \frac{1}{2}$", r"\kappa^* = 2"]),
        ("spherical", {}, ["(decided by z3).** For $0 < p < 1$, $2 p^{2} - 2 p + 1 > 0$", "interval enclosures"]),
        ("ln2", {}, [r"At $p = \frac{1}{2}$, $\ell$ jumps", "is indifferent", "no other report ties"]),
        ("absolute", {}, [r"= \frac{4}{9}", r"The second is less by $\frac{1}{9}$", "a best report"]),
        ("Abs(p - r)^k", {"parameters": "k>0"}, ["It is strictly proper when $k = 2$", "Case $k > 2$", "a little"]),
        ("rps", {}, ["binary losses in $P_i$ and $R_i$", "The same.", r"\kappa^* = \frac{2}{K - 1}"]),
        ("spherical", {"outcomes": "any"}, ["symmetric in $i$ and $j$"]),
        ("y != argmax(p)", {"outcomes": 3}, ["(decided by z3)", "These are equal"]),
        ("(1 - p[y])^2", {}, ["Let $K = 3$", r"\frac{52}{125}"]),
        ("(p - r)^2", {"reports": "0.1,0.5,0.9"}, ["finitely many comparisons"]),
    ],
)
def test_the_steps(rule, options, steps):
    written = written_proof(audit(rule, **options)).as_markdown()
    assert [step for step in steps if step not in written] == []


def test_every_lemma_is_stated():
    found = audit("spherical")
    lemmas = [
        each for each in found.certificate()["evidence"]["rule"].values() if isinstance(each, dict) and "by" in each
    ]
    assert written_proof(found).as_markdown().count("**Lemma") == len(lemmas)


def test_the_command(propriety_command):
    assert propriety_command("audit", *HOSTILE, "--proof", "proof.tex").status == 0
    written = Path("proof.tex").read_text("ascii")
    assert r"\mathit{my\_w}" in written and r"Believing $\tilde{b}$" in written and r"\&" in written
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
