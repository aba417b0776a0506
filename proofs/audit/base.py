"""What every audit of a rule for probabilities has: a verdict, its witness, constants, and a certificate."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ...common.errors import InputError, Undecided, Withdrawn
from ...symbolic.calling.findings import Chances
from ...symbolic.categories import TYPICAL_CHANCES, leaning
from ...symbolic.legal import RANGE
from ...symbolic.rule import Rule
from ..certificates import Draft, sealed
from ..core.constants import DECLARATIONS, Declaration, names_in
from ..core.facts import Case
from ..core.shape import NOT_APPLICABLE, PROPER, STRICTLY_PROPER, UNDECIDED
from ..core.transforms import TRANSFORMS, Transform
from ..opinion.claims import SecondOpinion
from .constant import Constant
from .kinds import EVERY_REPORT, FORMULA, SEARCH, AnyAudit
from .learning import Learned, has_a_step, measured, read_belief
from .regions import Members
from .verdict import Verdict
from .witness import Witness

if TYPE_CHECKING:
    import sympy as sp

    from .decoder import Decoder

T = TypeVar("T")
_USUAL_SIZE = 3


class Audit(AnyAudit, kind=None):
    """An audit holds everything that is known of one rule. `propriety.audit` makes one.

    `properness` is "strictly proper", "proper", "improper" or "undecided", and is decided at once. An improper rule has
    a `witness`, which is a lie that pays. An undecided one has an `obligation`, which says what could not be proved.
    Everything else is proved when it is first asked for. `print` gives the report.

    >>> from propriety import audit
    >>> found = audit("log")
    >>> found.is_proper, found.constant("mixability").exact, found.constant("gamma")
    (True, 1, None)
    """

    def __init__(self, rule: Rule, tolerance: Fraction | None = None, own_outcome: bool = False) -> None:
        self.tolerance, self.own_outcome, self.is_kind_inferred = tolerance, own_outcome, rule.kind is None
        self.rule = replace(rule, kind=rule.kind or self._infer_kind(rule))
        self._results: dict[str, object] = {}
        verdict = self._decide()
        self._opinion = SecondOpinion(self.rule, verdict.is_proper, self._stated_response)
        try:
            if self.basis != SEARCH:  # A search proves nothing, and its lie is itself an example.
                self._opinion.on_claims(verdict.to_json())
            self.is_withdrawn = False
        except Withdrawn as fault:
            verdict, self.is_withdrawn = Verdict(UNDECIDED, obligation=str(fault)), True
        self._verdict, self.properness, self.obligation = verdict, verdict.properness, verdict.obligation
        self.witness, self.tie = verdict.witness, verdict.tie

    # What each kind of audit supplies.

    @abstractmethod
    def _infer_kind(self, rule: Rule) -> str:
        """Tell a loss from a score, by what right and wrong reports earn."""

    @abstractmethod
    def _decide(self) -> Verdict:
        """Return the core's verdict on `self.rule`."""

    @abstractmethod
    def _derive(self, constant: Declaration) -> Constant | None:
        """Certify one of `constant_names`. Return None if it does not apply, and raise `Undecided` if it is open."""

    @abstractmethod
    def _draft(self) -> Draft:
        """Return what a certificate holds beyond the rule and the verdict."""

    @property
    @abstractmethod
    def constant_names(self) -> Sequence[str]:
        """The constants that are defined for this kind of rule."""

    @property
    @abstractmethod
    def members(self) -> Members | None:
        """For a family, its regions that are proved proper, those proved improper throughout, and the rest."""

    @property
    @abstractmethod
    def lies(self) -> dict[Case, Witness[Any]]:
        """For a family, a witness in each of the first few regions that are improper."""

    def _stated_response(self) -> object:
        """Return the best response to an improper rule, as a certificate states it, or None if none is proved."""
        return None

    def _derive_transform(self, transform: Transform) -> Constant | None:
        """Certify a transform's formula. Return None if it does not apply, and raise `Undecided` if it is open."""
        return None

    def _proved_best(self, belief: Chances) -> Learned | None:
        """Return a best report on this belief, if one can be proved."""
        return None

    def _derived_decoder(self) -> "Decoder | None":
        """Return the decoder that the formula suggests. It may raise `Undecided`."""
        return None

    @property
    def largest_gain(self) -> Constant | None:
        """The most that any lie gains in expectation, or None unless the rule is improper. May raise `Undecided`."""
        return None

    # What all kinds share.

    @property
    def basis(self) -> str:
        """What the verdict rests on: "formula", or for code that was run "every report" or "search"."""
        if self.rule.formula:
            return FORMULA
        return EVERY_REPORT if self.rule.reports and self.rule.reports.table else SEARCH

    @property
    def is_proper(self) -> bool:
        return self.properness in (PROPER, STRICTLY_PROPER)

    @property
    def is_tolerated(self) -> bool:
        """Whether it is proved that no lie gains more than the tolerance, which is 0 unless one was given."""
        if self.is_proper or self.tolerance is None or self.rule.is_family:
            return self.is_proper
        with suppress(Undecided):
            return (gain := self.largest_gain) is not None and gain.is_at_most(self.tolerance)
        return False

    @property
    def passes(self) -> bool | None:
        """Whether the rule is free of every flaw that was asked about. None if that is undecided."""
        return False if self.rule.calls and self.rule.calls.show_a_flaw else self._passes_on_its_values()

    def _passes_on_its_values(self) -> bool | None:
        if self.obligation:
            return None
        return self.is_tolerated or not self.witness

    @property
    def proper_for(self) -> "sp.Basic | None":
        """For a family, the condition on its parameters under which it is proved proper."""
        from ...symbolic.bridge import to_sympy

        return self.members and to_sympy(self.members.where(PROPER, STRICTLY_PROPER))

    @property
    def size(self) -> int:
        """The number of outcomes. A rule for any number has its examples at 3, or at that of its witness."""
        if not self.rule.is_categorical:
            return 2
        return self.rule.outcomes or max(len(self.witness.belief) if self.witness else 0, _USUAL_SIZE)

    @cached_property
    def learning(self) -> list[Learned]:
        """What a model learns on a few true chances of the last outcome. It is empty unless one rule is improper."""
        if not self.witness or self.rule.is_family or (self.rule.calls and self.rule.calls.training):
            return []
        if self.rule.formula and self.rule.is_categorical and has_a_step(self.rule):  # A descent would miss it.
            return []
        return self.learned_on([leaning(chance, self.size) for chance in TYPICAL_CHANCES])

    def learned_on(self, beliefs: Sequence[Chances]) -> list[Learned]:
        """Return a best report on each belief, proved where it can be and otherwise measured.

        A belief is left out if it can be neither.
        """
        if self.is_proper and not self.rule.reports:
            may_tie = self.properness != STRICTLY_PROPER
            return [Learned(x, x, True, 0, may_tie) for x in (tuple(map(float, belief)) for belief in beliefs)]
        proved = {belief: found for belief in beliefs if (found := self._proved_best(belief))}
        if others := [belief for belief in beliefs if belief not in proved]:
            proved |= dict(zip(others, measured(self.rule, others), strict=False))
        return [proved[belief] for belief in beliefs if belief in proved]

    def require_best_reports(self) -> None:
        if self.rule.is_family or self.rule.original or self.properness == NOT_APPLICABLE:
            raise InputError("a best report needs one value for each parameter, and reports that are probabilities")

    def best_report(self, belief: object) -> Learned:
        """Return what a model learns if these are the true chances: one probability, or a list of K.

        >>> from propriety import audit
        >>> smoothed = audit("-(0.05 + 0.9*r)*log(p) - (0.95 - 0.9*r)*log(1 - p)").best_report(0.99)
        >>> round(smoothed.report[1], 3), smoothed.is_proved
        (0.941, True)
        """
        self.require_best_reports()
        if not (found := self.learned_on([read_belief(belief, self.rule)])):
            if self.rule.calls and self.rule.calls.training:
                raise Undecided("what is learned, since the gradient is NaN or 0 from the start")
            raise Undecided("the best report, since there are too many unlike outcomes, or floats lose the values")
        return found[0]

    def decoder(self) -> "Decoder":
        """Return what turns a trained model's outputs back into probabilities, or raise `NoDecoder` to say why not."""
        from .decoder import NoDecoder

        if isinstance(found := self._decoder_or_reason, str):
            raise NoDecoder(found)
        return found

    @cached_property
    def _decoder_or_reason(self) -> "Decoder | str":
        """The decoder is derived and checked once, since both the report and `--decoder` ask for it."""
        from .decoder import NoDecoder

        try:
            return self._checked_decoder()
        except NoDecoder as reason:
            return str(reason)

    def _checked_decoder(self) -> "Decoder":
        from ...symbolic.calling.formulas import legal_range
        from .decoder import NoDecoder, identity, require_undoing

        if self.rule.original or self.rule.is_family:
            raise NoDecoder(
                "A decoder is for one rule whose reports are probabilities, with one value for each parameter."
            )
        if self.properness == STRICTLY_PROPER:
            if self.rule.reports and self.rule.reports.form != RANGE:
                raise NoDecoder("The chance cannot be recovered from the output, which is one of a list of reports.")
            lowest, highest = legal_range(self.rule.reports)
            return replace(identity(self.rule.is_categorical), lowest=lowest, highest=highest)
        if not self.witness:
            raise NoDecoder(f"A decoder is for an improper rule, and the verdict on this one is '{self.properness}'.")
        if not self.learning:
            raise NoDecoder("No decoder was derived, since there is no table of best reports to check one against.")
        suggested = None
        with suppress(Undecided, InputError):
            suggested = self._derived_decoder()
        return require_undoing(suggested, self.learning, self.learned_on)

    def constant(self, name: str) -> Constant | None:
        """Return the constant or the learner's ratio that has this name, or None if the rule does not have it.

        Raises `Undecided` if it could not be certified, and `InputError` if the name is unknown.

        >>> from propriety import audit
        >>> audit("brier").constant("gamma").formula
        '1/4'
        """
        if name not in DECLARATIONS:
            raise InputError(
                f"no constant is named {name!r}; the names are {', '.join(names_in('constants', 'ratios'))}"
            )
        if name not in self.constant_names:
            others = ", ".join(self.constant_names)
            raise InputError(f"{name} is defined for two outcomes only. The constants of this rule are: {others}")

        def derive() -> Constant | None:
            try:
                return self._seconded(name, self._derive(DECLARATIONS[name]))
            except InputError as reason:  # The rule is valid, so only a derived number was too large.
                raise Undecided(str(reason)) from None

        return self._remembered(name, derive)

    def constants(self) -> dict[str, Constant | None]:
        """Return each constant by name, with None for those that do not apply or are in `undecided`."""
        return self.certified(names_in("constants"))

    def ratios(self) -> dict[str, Constant | None]:
        """Return, for each majority learner, the worst-case ratio of its loss to the best expert's."""
        return self.certified(names_in("ratios"))

    def factors(self) -> dict[str, Constant | None]:
        """Return each majority learner's C, under a name like "C wm".

        For η ≤ 1/2, the learner loses at most ratio·(1 + η)·m + C·ln(n)/η, if the best of n experts loses m.
        """
        return self.certified(names_in("factors"))

    def transform(self, name: str) -> Constant | None:
        """Return the "canonical_link", the "divergence" or the "surrogate_regret" of a proper rule with two outcomes.

        The result has a `formula` in the report p, the belief b or the excess 0–1 risk x, and no decimals. It is None
        for any other rule. Raises `Undecided` if no formula could be certified.

        >>> from propriety import audit
        >>> audit("brier").transform("surrogate_regret").exact
        x**2/4
        """
        if name not in TRANSFORMS:
            raise InputError(f"no transform is named {name!r}; the names are {', '.join(TRANSFORMS)}")

        def derive() -> Constant | None:
            try:
                found = self._derive_transform(TRANSFORMS[name])
            except InputError as reason:  # The rule is valid, so only the derived formula was at fault.
                raise Undecided(str(reason)) from None
            if found and found.formula:
                self._opinion.on_transform(name, found.formula)
            return found

        return self._remembered(name, derive)

    def transforms(self) -> dict[str, Constant | None]:
        """Return each transform by name, with None for those that do not apply or could not be certified."""
        return self.certified(TRANSFORMS)

    def named(self, name: str) -> Constant | None:
        """Return the constant, ratio or transform that has this name."""
        return self.transform(name) if name in TRANSFORMS else self.constant(name)

    def certified(self, names: Iterable[str]) -> dict[str, Constant | None]:
        """Prove only these constants, ratios or transforms. One that is undecided or does not apply is None.

        A constant that is not defined for this kind of rule is left out.
        """
        found: dict[str, Constant | None] = {x: None for x in names if x in self.constant_names or x in TRANSFORMS}
        for name in found:
            with suppress(Undecided):
                found[name] = self.named(name)
        return found

    def undecided_among(self, names: Iterable[str]) -> list[str]:
        """Return those of the names that may apply, but could not be certified."""
        return [name for name in self.certified(names) if isinstance(self._results[name], Undecided)]

    @property
    def undecided(self) -> list[str]:
        """The constants and ratios that may apply, but could not be certified."""
        return self.undecided_among([*names_in("constants"), *names_in("ratios")])

    def certificate(self) -> dict[str, Any]:
        """Return every claim with its evidence, ready for JSON. `propriety.check` verifies it."""
        return sealed(self.rule, self._verdict.to_json(), self._draft())

    def __repr__(self) -> str:
        return f"<Audit of {self.rule.label}: {self.properness}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the question. The proofs hold FLINT's objects and caches, so they are made again on loading."""
        return type(self), (self.rule, self.tolerance, self.own_outcome), {"is_kind_inferred": self.is_kind_inferred}

    def _remembered(self, name: str, derive: Callable[[], T]) -> T:
        """Derive a result once. A failure is remembered too, since it may have taken a whole budget."""
        if name not in self._results:
            try:
                self._results[name] = Undecided(self.obligation) if self.obligation else derive()
            except Undecided as remaining:
                self._results[name] = remaining
        if isinstance(found := self._results[name], Undecided):
            raise Undecided(f"{name} of {self.rule.label} is not certified; what remains to prove: {found}")
        return cast(T, found)

    def _seconded(self, name: str, constant: T) -> T:
        """Return the constant, unless the second opinion raises `Withdrawn`."""
        if isinstance(constant, Constant):
            self._opinion.on_constant(name, constant.to_json())
        return constant
