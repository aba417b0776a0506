"""`audit`, `check`, `theorems` and `bounds` at the command line."""

import csv
import io
import json
import os
import runpy
import signal
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest
import sympy as sp
from propriety import audit


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["spherical"], 0, "sqrt(2)/2 - 1/2"),
        (["-r*log(p)-(1-r)*log(1-p)"], 0, "Strictly proper"),
        (["--loss", "--", "-log(1-Abs(p-r))"], 0, "Strictly proper"),
        (["brier"], 0, "rwm has no finite ratio"),
        (["ln2"], 0, "pooled-rwm suits this rule best"),
        (["power", "--param", "k>1"], 0, "for every k>1"),
        (["--weight", "1/(p*(1-p))"], 0, "unbounded"),
        (["--bayes-risk", "p*(1-p)"], 0, "9/4"),
        (["--decisions=-oo..oo", "log(1+exp(-(2*r-1)*p))"], 0, "log(1 - p)"),
        (["Abs(p-r)"], 1, "believing 1/3, reporting 0"),
        (["brier", "absolute"], 1, "extremise"),
        (["Abs(p-r)^k", "--param", "k=2..3"], 1, "with k = "),
        (["(p-r^2"], 2, "column 7"),
        (["brier", "--jsno"], 2, "no such option"),
        (["brier", "--loss", "--score"], 2, "not both"),
        (["brier", "log", "--json"], 2, "one rule"),
        (["brier", "--certificate", "x", "--html", "x"], 2, "also uses"),
        (["--loss", "(p-r)^2 + Max(0, p-cos(p)) - Max(p-cos(p), 0)"], 3, "it could not establish"),
    ],
)
def test_audit(propriety_command, arguments, status, words):
    done = propriety_command("audit", *arguments)
    assert done.status == status
    assert words in (done.err if status == 2 else done.out)


def test_the_first_line_gives_the_direction(propriety_command):
    assert (
        propriety_command("audit", "1 - (p-r)^2")
        .out.splitlines()[0]
        .count("Read as a score (higher is better), judging")
    )


def test_audit_json(propriety_command):
    data = propriety_command("audit", "spherical", "--json").json
    gamma = {"exact": "sqrt(2)/2 - 1/2", "lower": "0.2071067811865475", "upper": "0.2071067811865476"}
    assert gamma.items() <= data["constants"]["gamma"].items()
    assert (data["properness"], data["symmetry"], data["undecided"]) == ("strictly proper", "symmetric", [])
    assert data["ratios"]["rwm"]["lower"] == "inf"
    assert data["finite_horizon"]["wm"]["inequality"] == "M ≤ 3.41422·(1 + η)·m + 3.41422·ln(n)/η"
    assert "rwm" not in data["finite_horizon"]
    assert propriety_command("audit", "absolute", "--json").json["witness"] == {"belief": "1/3", "report": "0"}
    assert "constants" not in propriety_command("audit", "brier", "--json", "--verdict-only").json


def test_an_audit_loads_no_heavy_library():
    script = "import sys, propriety.cli.main; str(propriety.audit('spherical')); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "flint" in loaded
    assert not {"sympy", "numpy", "numba", "polars", "matplotlib"} & set(loaded)


def test_a_closed_pipe_is_not_a_verdict_and_loses_no_file(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-u", "-c", "from propriety.cli.main import main; main()", "audit", "log"]
    done = subprocess.run([*command, "--certificate", tmp_path / "c.json"], stdout=writer, check=False)
    os.close(writer)
    assert (done.returncode, (tmp_path / "c.json").exists()) == (141, True)


def test_a_certificate_goes_from_audit_to_check(propriety_command):
    assert propriety_command("audit", "spherical", "--certificate", "c.json").status == 0
    done = propriety_command("check", "c.json", "--smtlib", "q.smt2")
    assert done.status == 0
    assert all(words in done.out for words in ("strictly proper", "mixability = sqrt(2)", "Trusted:", "z3"))
    assert "(check-sat)" in Path("q.smt2").read_text("utf-8")
    assert propriety_command("check", "c.json", "--smtlib", "c.json").status == 2
    Path("c.json").write_text(Path("c.json").read_text("utf-8").replace('"11/5"', '"9/4"'), "utf-8")
    assert propriety_command("check", "c.json")[:1] == (1,)
    assert propriety_command("check", "missing.json").status == 2


def test_theorems(propriety_command):
    listed = propriety_command("theorems", "--json").json["theorems"]
    statuses = [each["status"] for each in listed]
    assert all("\nthen " in f"\n{each['goal']}" for each in listed)
    assert all((each["status"] == "partly checked") == bool(each["missing"]) for each in listed)
    assert statuses.count("proved") >= 20
    assert statuses.count("refuted") == 4
    assert all(each["example"] is not None for each in listed)
    assert {each["status"] for each in listed if each["kind"] == "remark"} == {"proved"}
    assert all(each["place"] and each["quotation"] for each in listed if each["status"] in ("refuted", "noted"))
    assert "undecided" not in statuses
    assert "from t to t + 1" in propriety_command("theorems", "--obligations").out


def table(propriety_command, *arguments):
    return list(csv.DictReader(io.StringIO(propriety_command("bounds", *arguments, "--format", "csv").out)))


def test_the_last_row_of_table_1(propriety_command):
    rows = table(
        propriety_command,
        "beta",
        "spherical",
        "--param",
        "a=0.1,0.3,0.5,0.7,0.9,1",
        "--columns",
        "paper_lower_bound,2+gamma",
        "--digits",
        "4",
    )
    assert [row["paper_lower_bound"] for row in rows] == ["2.333", "2.333", "2.25", "2.25", "2.25", "2.25", "2.2"]
    assert [row["2+gamma"] for row in rows] == ["2.441", "2.365", "2.318", "2.285", "2.26", "2.25", "2.207"]


def test_decimals_are_rounded_to_the_safe_side(propriety_command):
    [row] = table(propriety_command, "spherical", "--digits", "3")
    assert (row["mixability"], row["gamma"], row["wm"], row["link-rwm"], row["rwm"]) == (
        "1.41",
        "0.207",
        "3.42",
        "1.71",
        "inf",
    )


def test_the_python_module_imports_and_its_floats_are_safe(propriety_command):
    Path("made.py").write_text(
        propriety_command("bounds", "brier", "spherical", "log", "--format", "python").out, "utf-8"
    )
    module = runpy.run_path("made.py")
    assert Fraction(module["BOUNDS"]["spherical"]["paper_lower_bound"]) <= Fraction(11, 5) < Fraction(2.2)
    assert module["BOUNDS"]["brier"]["theta-rwm"] >= audit("brier").constant("theta-rwm").upper
    assert module["BOUNDS"]["log"]["gamma"] is None
    assert sp.sympify(module["EXACT"]["spherical"]["mixability"]) == sp.sqrt(2)


def test_a_formula_stays_text_in_every_format(propriety_command):
    arguments = ["-a_b*(p-r)^2*(p<2 & p>-1)", "--param", "a_b=1", "--columns", "gamma", "--format"]
    csv_text, latex, markdown = (
        propriety_command("bounds", *arguments, form).out for form in ("csv", "latex", "markdown")
    )
    assert "'-a_b*" in csv_text
    assert r"-a\_b*(p-r)\textasciicircum{}2*(p\textless{}2 \& p\textgreater{}-1)" in latex.replace(r"\allowbreak{}", "")
    assert r"-a\_b\*(p-r)^2\*(p\<2 \& p\>-1)" in markdown


def test_latex_sets_a_familys_formulas_as_mathematics(propriety_command):
    latex = propriety_command("bounds", "beta", "brier", "--columns", "c", "--format", "latex").out
    assert r"beta, $a>0$, $b>0$" in latex
    assert r"\frac{a + b}{\max\left(a, b\right)} - 1" in latex
    assert r"brier & $1$ \\" in latex


def test_a_table_is_the_same_with_more_workers(propriety_command):
    arguments = ["bounds", "power", "--param", "k=2,4", "--columns", "gamma,wm", "--format", "json"]
    alone = propriety_command(*arguments).json
    assert [row["constants"]["gamma"]["exact"] for row in alone["rows"]] == ["1/4", "9/32"]
    assert json.loads(propriety_command(*arguments, "--jobs", "2").out) == alone


def test_an_uncertified_cell_is_marked(propriety_command):
    done = propriety_command("bounds", "log(cosh(p-r))", "--columns", "wm,gamma")
    assert (done.status, done.out.splitlines()[1].split()[-2:]) == (3, ["?", "-"])


@pytest.mark.parametrize(("rule", "status"), [("1 - (p - r)^2", 1), ("r - (p - r)^2", 0), ("r - Abs(p - r)", 1)])
def test_a_reward_that_pays_for_failing_exits_1(rule, status, propriety_command):
    assert propriety_command("audit", rule, "--own-outcome", "--verdict-only").status == status


def test_the_command_leaves_no_signal_handler_behind(propriety_command):
    before = signal.getsignal(signal.SIGTERM)
    assert propriety_command("audit", "brier", "--verdict-only").status == 0
    assert signal.getsignal(signal.SIGTERM) is before
