"""Write an audit's certificate, and read one back for the core to check."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..common.errors import Undecided
from ..common.files import read_json
from .core.certificate import FORMAT, VERSION, Checked, Rejected, case_label, check_certificate

if TYPE_CHECKING:
    from .audit import Audit

MAX_BYTES = 2**24
TRUSTED = (
    "Propriety's parser and core checker",
    "FLINT's exact polynomials and Arb's ball arithmetic",
    "Schervish's conditions for properness, the mean value theorem and l'Hôpital's rule",
)


def certificate_of(audit: "Audit") -> dict[str, Any]:
    claims: dict[str, Any] = {"properness": audit.properness}
    claims |= {"witness": audit.witness.to_json()} if audit.witness else {}
    claims |= {"symmetry": audit.symmetry} if audit.symmetry else {}
    for group, found in (("constants", audit.constants() | audit.factors()), ("ratios", audit.ratios())):
        claims[group] = {name: each.to_json() for name, each in found.items() if each}
    if gaming := audit.gaming:
        claims |= {"best_response": audit.facts.kernel.evidence["response"]} if gaming.best_response else {}
        claims |= {"gaming": gaming.style} if gaming.style else {}
        claims["responses"] = {str(belief): each.to_json() for belief, each in gaming.responses.items()}
    splits = {
        claim: {name: list(map(str, cuts)) for name, cuts in by_name.items()}
        for claim, by_name in audit.family.splits.items()
        if by_name
    }
    evidence = {case_label(facts.case): facts.kernel.evidence for facts in audit.family.made}
    draft = {"format": FORMAT, "version": VERSION, "rule": audit.rule.to_json(), "claims": claims, "splits": splits}
    # Checking it now leaves out the evidence for searches that led nowhere.
    try:
        needed = check_certificate(draft | {"evidence": evidence}).evidence
    except Rejected as reason:
        raise Undecided(f"no certificate could be made within the checker's limits: {reason}") from None
    return dict(json.loads(json.dumps(draft | {"evidence": needed})))


def check(certificate: dict[str, Any] | str | Path) -> Checked:
    """Verify a certificate, or the file that holds one, without any search.

    Raises `Rejected` unless every claim follows from its evidence.

    >>> from propriety import audit
    >>> check(audit("log").certificate()).established
    ['strictly proper', 'symmetric', 'mixability = 1']
    """
    is_file = isinstance(certificate, str | Path)
    return check_certificate(read_json(Path(str(certificate)), "certificate", MAX_BYTES) if is_file else certificate)
