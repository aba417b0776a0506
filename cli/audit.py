"""`propriety audit` and `propriety check`."""

import json
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from ..common.errors import InputError
from ..common.files import standard_stream, writing, writing_each
from .options import (
    BAD_INPUT,
    UNDECIDED,
    Json,
    Link,
    Loss,
    OutcomeName,
    Outcomes,
    Params,
    ReportName,
    Rules,
    Scale,
    Score,
    Shapes,
    code_files,
    formulas,
    kind_of,
    typed,
)

if TYPE_CHECKING:
    from ..proofs.audit import Audit
    from ..proofs.audit.kinds import AnyAudit
    from ..proofs.audit.quantity import QuantityAudit
    from ..reports.audit.report import Detail
    from ..symbolic.parameters import ParameterSpec
    from ..symbolic.rule import Rule

T = TypeVar("T")
STATUS = {True: 0, False: 1, None: UNDECIDED}  # the exit status, by `Audit.passes`
_MOST_URGENT_FIRST = [1, BAD_INPUT, UNDECIDED, 0]  # for the one status of several rules
Smtlib = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the obligations that z3 decided, as SMT-LIB.")]


def audit(
    rules: Rules,
    loss: Loss = False,
    score: Score = False,
    param: Params = None,
    target: Annotated[
        str | None,
        typer.Option(metavar="mean|quantile:0.9|any", help="The forecasts are of a number, and should be this."),
    ] = None,
    positive: Annotated[bool, typer.Option("--positive", help="With --target, the outcome is above 0.")] = False,
    outcomes: Outcomes = None,
    report: ReportName = None,
    outcome: OutcomeName = None,
    scale: Scale = None,
    shapes: Shapes = None,
    reports: Annotated[
        str | None, typer.Option(metavar="LOW..HIGH|A,B,C", help="The legal reports, in the report's units.")
    ] = None,
    step: Annotated[str | None, typer.Option(metavar="S", help="The legal reports are this far apart.")] = None,
    tolerance: Annotated[str | None, typer.Option(metavar="X", help="Exit 0 if no lie gains more than this.")] = None,
    own_outcome: Annotated[
        bool, typer.Option("--own-outcome", help="The forecaster can fail on purpose: does that pay?")
    ] = False,
    run: Annotated[
        bool, typer.Option("--run", help="Import the code, and call it many times. RULE may be package.module:NAME.")
    ] = False,
    text: Annotated[
        bool, typer.Option("--text", help="With --run, pass each report as text, and try malformed ones too.")
    ] = False,
    weight: Annotated[bool, typer.Option("--weight", help="RULE is a Schervish weight w(p).")] = False,
    bayes_risk: Annotated[bool, typer.Option("--bayes-risk", help="RULE is a Bayes risk L(p).")] = False,
    decisions: Annotated[
        str | None,
        typer.Option(
            metavar="A,B,C|LOW..HIGH", help="Choices that claim no probability. For a range, audit the standard form."
        ),
    ] = None,
    link: Link = None,
    verdict_only: Annotated[bool, typer.Option("--verdict-only", help="Decide properness and nothing else.")] = False,
    constants: Annotated[
        bool, typer.Option("--constants", help="Print the constants for code too, and what regret bounds need.")
    ] = False,
    as_json: Json = False,
    certificate: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the claims and evidence.")] = None,
    proof: Annotated[Path | None, typer.Option(metavar="FILE.tex|.md", help="Write the proof out.")] = None,
    proof_constants: Annotated[
        str | None, typer.Option(metavar="A,B|none", help="The constants that --proof writes out. By default, all.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a self-contained page.")] = None,
    smtlib: Smtlib = None,
    belief: Annotated[
        str | None,
        typer.Option(metavar="0.9|0.7,0.2,0.1", help="Say what a model learns if these are the true chances."),
    ] = None,
    decoder: Annotated[
        Path | None, typer.Option(metavar="FILE.py", help="Write code that turns trained outputs into probabilities.")
    ] = None,
    proper: Annotated[
        Path | None, typer.Option(metavar="FILE.py", help="Write a proper loss that is close to the rule.")
    ] = None,
) -> None:
    """Prove a rule proper or show the profitable lie, and certify its constants.

    With --target, the rule is a loss for forecasts of a number, in the report x and the outcome y.

    Exits 0 if it is proper or within the tolerance, 1 if it is improper or has another flaw that was asked about, 2 on
    bad input and 3 if undecided. With FILE.py alone, it lists the functions that look like rules.
    """
    from ..proofs.audit import Audit, range_of_decisions
    from ..proofs.audit import audit as run_audit
    from ..proofs.certificates import check as check_certificate
    from ..reports.audit import audit_page
    from ..reports.audit.report import Detail

    if len(formulas(rules)) > 1 and (as_json or certificate or smtlib or proof or decoder or proper):
        raise InputError("--json, and each file but --html, take one rule. Put a formula with spaces in quotes")
    if proof and proof.suffix.lower() not in (".tex", ".md"):
        raise InputError("--proof writes LaTeX or Markdown, so name the file FILE.tex or FILE.md")
    if proof_constants is not None and not proof:
        raise InputError("--proof-constants goes with --proof")
    chosen = None if proof_constants is None else _constants_named(proof_constants)
    forms = typed(weight=weight or None, bayes_risk=bayes_risk or None, decisions=decisions)
    if len(forms) > 1 or (score and (weight or bayes_risk)):
        raise InputError("--weight, --bayes-risk and --decisions each say what RULE is, and the first two give a loss")
    roles = typed(report=report, outcome=outcome, scale=scale, reports=reports, step=step, outcomes=outcomes)
    roles |= typed(shapes=shapes, run=run or None, text=text or None)
    if (range_of_decisions(decisions, link) or weight or bayes_risk) and roles:
        raise InputError(f"--{min(roles)} does not go with --weight, --bayes-risk or a range of --decisions")
    others = forms | typed(belief=belief, decoder=decoder, proper=proper, proof_constants=proof_constants)
    if target is not None and others:
        raise InputError(f"--{min(others).replace('_', '-')} is for probabilities, so it does not go with --target")
    if len(rules) == 1 and rules[0].strip().endswith(".py"):
        _list_rules_in(rules[0].strip())
    for path in filter(None, (decoder, proper)):
        _refuse_to_replace_own_code(path)
    kind, outputs = kind_of(loss, score), [certificate, html, smtlib, proof, proper]
    with writing_each(outputs, code_files(rules)) as files:
        jobs: list[Callable[[], Audit | QuantityAudit]]
        if target is None and not positive:
            readers = _readers(rules, kind, param or [], roles | forms | typed(link=link))
            jobs = [partial(_audit_of, read, belief, tolerance, own_outcome) for read in readers]
        else:
            roles |= typed(target=target, positive=positive, tolerance=tolerance, own_outcome=own_outcome)
            jobs = [partial(run_audit, each, kind, param, **roles) for each in rules]
        by_place = _those_not_refused(jobs)
        audits = list(by_place.values())
        claims = audits[0].certificate() if certificate or smtlib else None  # It is made once, for all three files.
        if certificate:
            files[certificate].write_text(json.dumps(claims, indent=1) + "\n", "utf-8")
        if smtlib and claims:
            files[smtlib].write_text(check_certificate(claims).smtlib, "utf-8")
        if proof:
            files[proof].write_text(_proof(audits[0], claims, chosen, proof), "utf-8")
        if proper and isinstance(audits[0], Audit):
            from ..reports.fixes.proper_loss import proper_loss_code

            files[proper].write_text(proper_loss_code(audits[0]), "utf-8")
        if decoder and isinstance(audits[0], Audit):
            _write_decoder(audits[0], decoder, [*code_files(rules), *filter(None, outputs)])
        if html:
            files[html].write_text(audit_page(audits, places=list(by_place)), "utf-8")
    detail = Detail.CONSTANTS if constants else None
    _print_reports(audits, Detail.VERDICT if verdict_only else detail, belief, as_json)
    statuses = {STATUS[each.passes] for each in audits} | ({BAD_INPUT} if len(audits) < len(rules) else set())
    raise typer.Exit(min(statuses, key=_MOST_URGENT_FIRST.index))


def _constants_named(listed: str) -> list[str]:
    """Read the names for `--proof-constants`, so that a wrong one is refused before the work starts."""
    from ..reports.proof.whole import require_known

    names = [] if listed.strip() == "none" else [name.strip() for name in listed.split(",")]
    require_known(names)
    return names


def _refuse_to_replace_own_code(path: Path) -> None:
    """Generated code goes among the user's own modules, where a slip such as `--proper losses.py` would destroy one."""
    from ..reports.fixes.arrays import FIRST_WORDS

    if standard_stream(path) or not path.is_file():
        return
    with path.open("rb") as file:
        start = file.read(len(FIRST_WORDS))
    if start and start != FIRST_WORDS.encode():
        raise InputError(f"cannot write {path}: it exists, and Propriety did not write it. Choose another name")


def _proof(found: "Audit | QuantityAudit", claims: dict[str, Any] | None, names: list[str] | None, path: Path) -> str:
    """Return the written proof, in LaTeX or Markdown as the path's suffix says. `names` are the constants to write."""
    from ..reports.proof.whole import written_proof

    document = written_proof(found, claims, names)
    return document.as_latex() if path.suffix.lower() == ".tex" else document.as_markdown()


def _print_reports(audits: "Sequence[AnyAudit]", detail: "Detail | None", belief: str | None, as_json: bool) -> None:
    from ..reports.audit import audit_text, report_of
    from ..reports.audit.report import Detail

    if as_json:
        report = report_of(audits[0], detail or Detail.BRIEF, belief)
        if assumed := report.assumed():
            print(assumed, file=sys.stderr)
        print(json.dumps(report.json(), indent=2))
    else:
        print("\n\n\n".join(audit_text(each, detail, belief) for each in audits))


def _write_decoder(found: "Audit", path: Path, other_files: list[Path]) -> None:
    """That a rule has no decoder is a finding and not bad input, so the audit goes on."""
    from ..proofs.audit.decoder import NoDecoder
    from ..reports.fixes.decoder import decoder_code

    try:
        with writing(path, other_files) as temporary:
            temporary.write_text(decoder_code(found), "utf-8")
    except NoDecoder as reason:
        print(f"{path} was not written. {reason}", file=sys.stderr)


def _readers(texts: list[str], kind: str | None, params: list[str], how: dict[str, Any]) -> "list[Callable[[], Rule]]":
    """Return a function that reads each rule for probabilities. `how` has the options that were typed for that."""
    from ..proofs.audit import range_of_decisions
    from ..symbolic.rule import Rule, shared_parameters

    if "weight" in how or "bayes_risk" in how:
        return [partial(Rule.from_weight if "weight" in how else Rule.from_bayes_risk, x, params) for x in texts]

    def read(text: str, share: "ParameterSpec") -> Rule:
        if ends := range_of_decisions(how.get("decisions"), how.get("link")):
            from ..proofs.response import standard_form

            return standard_form(text, *ends, kind, share, how.get("link")).rule
        return Rule.of(text, kind, share, **how)

    return [partial(read, *pair) for pair in zip(texts, shared_parameters(texts, params, "run" in how), strict=True)]


def _audit_of(read: "Callable[[], Rule]", belief: str | None, tolerance: str | None, own_outcome: bool) -> "Audit":
    from ..proofs.audit import audit as run_audit
    from ..proofs.audit.learning import read_belief

    rule = read()
    if belief is not None:  # A bad belief is refused before the work starts, and before any file is written.
        read_belief(belief, rule)
    found = run_audit(rule, tolerance=tolerance, own_outcome=own_outcome)
    if belief is not None:
        found.require_best_reports()
    return found


def _those_not_refused(jobs: Sequence[Callable[[], T]]) -> dict[int, T]:
    """Make each audit, and return them by their places. Among several, a refusal is printed and the others go on."""
    audits = {}
    for place, job in enumerate(jobs, 1):
        try:
            audits[place] = job()
        except InputError as reason:
            if len(jobs) == 1:
                raise
            print(f"error: rule {place}: {reason}", file=sys.stderr)
    if not audits:
        raise typer.Exit(BAD_INPUT)
    return audits


def _list_rules_in(path: str) -> None:
    from ..symbolic.reading.candidates import likely_rules

    if not (names := likely_rules(path)):
        raise InputError(f"nothing in {path} looks like a rule. Name the function, as in {path}:NAME")
    print("\n".join(f"{path}:{name}" for name in names))
    raise InputError("those look like rules, so name one or more of them")


def check(
    file: Annotated[Path, typer.Argument(help="A certificate from `audit --certificate`.")],
    smtlib: Smtlib = None,
) -> None:
    """Verify a certificate without any search. Exits 1 if it is wrong, and 3 if the budget runs out."""
    from ..proofs.certificates import check as check_certificate
    from ..proofs.core.fields import Rejected
    from ..reports.checked import checked_text
    from ..reports.words import printable

    try:
        checked = check_certificate(file)
    except Rejected as reason:
        print(f"REJECTED: {printable(str(reason))}")
        raise typer.Exit(1) from None
    if smtlib:
        with writing(smtlib, [file]) as path:
            path.write_text(checked.smtlib, "utf-8")
    print(checked_text(checked))
    raise typer.Exit(STATUS[None] if "undecided" in (checked.properness, checked.consistency) else 0)
