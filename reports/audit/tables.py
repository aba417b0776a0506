"""The tables of constants and of worst-case ratios, with a column for each audit."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import ROUND_CEILING
from typing import Any

from ...common.errors import Undecided
from ...proofs.audit import Audit
from ...proofs.audit.constant import Constant, to_digits
from ...proofs.core.constants import DECLARATIONS, names_in
from ...proofs.core.ratios import LEARNERS
from ...proofs.core.transforms import TRANSFORMS
from ...symbolic.parameters import variable
from ...symbolic.parser import parse
from ..blocks import Block, Formula, Paragraph, Section, Table, TableCell
from ..words import in_words
from .subject import ABOUT_THE_STANDARD_FORM, FOR_A_PROBABILITY, has_other_units

_ASIDES = "source", "proved from"
_TIGHTNESS = "Each bound is proved. A machine-checked theorem shows that no ratio can be lowered, given enough experts."


def constants_json(constants: dict[str, Constant | None]) -> dict[str, Any]:
    return {name: constant and constant.to_json() for name, constant in constants.items()}


def formulas_json(transforms: dict[str, Constant | None]) -> dict[str, str | None]:
    return {name: found.formula if found else None for name, found in transforms.items()}


def headline_names() -> list[str]:
    """Return the constants that the text of an audit shows. It proves no others, so that it stays quick."""
    return [name for name in names_in("constants") if DECLARATIONS[name].is_headline]


def regret_section(audit: Audit) -> Section:
    """Give each constant and transform in which regret bounds are stated, with the bound that it feeds."""
    declared = {name: each for name, each in (DECLARATIONS | TRANSFORMS).items() if each.feeds}
    blocks: list[Block] = []
    for name, found in audit.certified(declared).items():
        if found is None:
            continue
        caption, use = found.title[0].upper() + found.title[1:], declared[name].feeds
        if name in TRANSFORMS and found.formula:
            blocks += [Paragraph(f"{caption}. {use} ({found.source})"), Formula(found.formula, parse(found.formula))]
            for letter in "bx":
                own = variable(letter, audit.rule.parameters).name
                if own != letter and own in parse(found.formula).symbols:
                    blocks.append(Paragraph(f"Since {letter} is your parameter, this formula writes {own} instead."))
        elif found.formula in ("0", "oo"):
            blocks.append(Paragraph(f"{caption}: {found}, which feeds no bound. ({found.source})"))
        else:
            blocks.append(Paragraph(f"{caption}: {found}. {use} ({found.source})"))
    if blocks and audit.rule.original:
        blocks.append(Paragraph(ABOUT_THE_STANDARD_FORM, is_quiet=True))
    if blocks and has_other_units(audit.rule):
        blocks.append(Paragraph(FOR_A_PROBABILITY, is_quiet=True))
    return Section("For regret bounds", blocks)


def constant_sections(audits: Sequence[Audit], titles: Sequence[str], is_full: bool) -> Iterator[Section]:
    """Yield each of the two tables that has a row. Unless `is_full`, there is one audit and it is told in brief."""
    if is_full:
        words = "Each decimal is rounded from a proved enclosure: point at it to see the ends."
        constants = Table(_full_rows(audits, names_in("constants")), ["constant", *titles, *_ASIDES], len(_ASIDES))
        head = ["learner", *titles, "guarantee"] if len(audits) == 1 else ["learner", *titles]
        ratios = Table(_full_rows(audits, names_in("ratios")), [*head, *_ASIDES], len(_ASIDES))
    else:
        words = "Constants. `--constants`, `--json` and `--html` give more, with their sources."
        constants, ratios = _brief_constants(audits[0]), _brief_ratios(audits[0])
    if constants.rows:
        yield Section("Constants", [Paragraph(words, is_quiet=True), constants])
    if ratios.rows:
        blocks: list[Block] = [Paragraph(_meaning_of_ratios(audits), is_quiet=True), ratios]
        for audit, title in zip(audits, titles, strict=True):
            blocks += [Paragraph(f"{title}: {each}" if len(audits) > 1 else each) for each in _best_learner(audit)]
        yield Section("Worst-case ratios of the majority learners", [*blocks, Paragraph(_TIGHTNESS, is_quiet=True)])


def _brief_constants(audit: Audit) -> Table:
    """Tabulate the headline constants. A symmetric rule has μ = γ, c = 1 and d = 0, so γ stands for all four."""
    shown = {name: each for name, each in audit.certified(headline_names()).items() if each}
    repeats = ("mu", "c", "d") if "gamma" in shown else ()
    return Table([(each.title, each) for name, each in shown.items() if name not in repeats])


def _brief_ratios(audit: Audit) -> Table:
    """Tabulate the ratios. A family's are formulas, which leave no room for the inequality."""
    ratios = {name: each for name, each in audit.ratios().items() if each}
    return Table([(name, each, horizon_bound(audit, name) if each.decimals else "") for name, each in ratios.items()])


def _full_rows(audits: Sequence[Audit], names: Sequence[str]) -> list[list[TableCell]]:
    """Return a row for each constant that some rule has or may have. "?" marks one that is not certified."""
    columns = [dict.fromkeys(each.undecided, "?") | _certified(each) for each in audits]
    rows = []
    for name in (name for name in names if any(name in column for column in columns)):
        declared, cells = DECLARATIONS[name], [column.get(name, "–") for column in columns]
        found = [cell for cell in cells if isinstance(cell, Constant)]
        source = found[0].source if len({each.source for each in found}) == 1 else declared.source
        guarantee = [horizon_bound(audits[0], name)] if name in LEARNERS and len(audits) == 1 else []
        rows.append([declared.caption, *cells, *guarantee, source, found[0].method if found else declared.method])
    return rows


def _certified(audit: Audit) -> dict[str, TableCell]:
    return {name: constant for name, constant in (audit.constants() | audit.ratios()).items() if constant}


def _meaning_of_ratios(audits: Sequence[Audit]) -> str:
    experts = "experts"
    if all(each.witness for each in audits):
        experts = "selfish experts, judged on their beliefs"
    elif any(each.witness for each in audits):
        experts = "experts, who under an improper rule are selfish and judged on their beliefs"
    return f"Worst-case ratio of a learner's absolute loss M to the best m of n {experts}, for η ≤ 1/2"


def _best_learner(audit: Audit) -> Iterator[str]:
    """Say which majority learners suit the rule best, and which do not suit it at all."""
    ratios = {name: ratio for name, ratio in audit.ratios().items() if ratio and ratio.decimals}
    finite = {name: ratio for name, ratio in ratios.items() if ratio.upper < math.inf}
    least = min((ratio.upper for ratio in finite.values()), default=0)
    if best := [name for name, ratio in finite.items() if ratio.lower <= least]:
        among = " of those certified" if audit.undecided_among(LEARNERS) else ""
        suit = "suits" if len(best) == 1 else "suit"
        forms = {finite[name].formula for name in best}
        digits = ", to the digits shown" if len(best) > 1 and (len(forms) > 1 or None in forms) else ""
        yield f"{in_words(best)} {suit} this rule best{among}{digits}: ratio {finite[best[0]]}."
    if unbounded := [name for name in ratios if name not in finite]:
        yield f"{in_words(unbounded)} {'has' if len(unbounded) == 1 else 'have'} no finite ratio with this rule."


def horizon_bound(audit: Audit, learner: str) -> str:
    """Return a learner's finite-horizon inequality, rounded up. It is empty if the ratio is infinite or unknown."""
    with suppress(Undecided):
        ratio, factor = audit.constant(learner), audit.constant(f"C {learner}")
        if ratio and factor and ratio.decimals is None and "oo" not in str(ratio.formula):
            return f"M ≤ ({ratio})·(1 + η)·m + ({factor})·ln(n)/η"
        if ratio and factor and ratio.upper < math.inf:
            multiple, constant = (to_digits(x.upper, 6, ROUND_CEILING) for x in (ratio, factor))
            return f"M ≤ {multiple}·(1 + η)·m + {constant}·ln(n)/η"
    return ""
