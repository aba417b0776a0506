"""What running the code adds to a report of any kind: the calls, malformed text that pays, and a stopped gradient."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...symbolic.calling.findings import Calls, Malformed, Training
from ..blocks import Block, Paragraph, Table

_MOST_TEXTS = 4  # in one row of a table. The JSON lists them all.


def warning(calls: Calls) -> tuple[str, str] | None:
    """A headline for what matters more than the verdict on the code's values, if anything does."""
    if calls.training and not calls.training.reaches_truth:
        return "It does not train to the truth", "its gradient is not that of its value, and does not lead there."
    if calls.training:
        return (
            "It trains to the truth, as measured",
            "its gradient is not that of its value, but rests at each true chance that was tried.",
        )
    if any(each.effect == "pays" for each in calls.exploits):
        if calls.search:  # The text may be an end of the range, which the search left out.
            return "Exploitable", "some text can pay more than any report that the search compared."
        return "Exploitable", "text that is not a legal report can pay more than any legal one."
    if calls.exploits:
        return "Exploitable", "some text gives NaN or None, which can spoil a whole update."
    return None


def findings(calls: Calls, verdict: str, meaning: str) -> Iterator[Block]:
    """The evidence for the `warning`, and then the verdict that it took the place of."""
    if calls.training and calls.training.rests:
        yield _rests(calls.training)
    if calls.training and calls.training.stalls:
        yield Paragraph("On some true chances the gradient is 0 from the start, or becomes NaN, so nothing is learned.")
    if calls.exploits:
        head = "text", "effect", f"when {calls.outcome} is 0", "when it is 1"
        alike: dict[tuple[str, ...], list[str]] = {}
        for each in calls.exploits:
            results = ("NaN or None" if result == "nan" else result for result in each.results)
            alike.setdefault((_effect(each), *results), []).append(repr(each.report))
        yield Table([(_some_of(texts), *effect) for effect, texts in alike.items()], head)
        yield Paragraph(
            "Fix: give such text a finite value that is no better than the worst that a legal report earns."
        )
    scope = "By its value alone" if calls.training else "Apart from that text"
    yield Paragraph(f"{scope}: {verdict[0].lower()}{verdict[1:]}. That is, {meaning}")


def how_it_was_called(calls: Calls) -> Iterator[Block]:
    yield Paragraph(
        f"It was called at least {calls.count:,} times, with {calls.convention}. For example:", is_quiet=True
    )
    yield Table([[calls.example]])
    if calls.table:
        others = "Other text was not tested." if calls.malformed is None else "Other text was only sampled."
        yield Paragraph(
            "Every legal report was tried under both outcomes, and the values were compared exactly. The verdict holds "
            f"if the same call always gives the same value, as it did each time here. {others}",
            is_quiet=True,
        )
    if calls.untested_gradient:
        yield about_the_gradient(calls.untested_gradient)
    if calls.agreed:
        yield Paragraph(f"The code matched that formula on all {calls.agreed} calls that were compared.", is_quiet=True)
    if calls.malformed is not None:
        yield from map(Paragraph, _other_text(calls.malformed))


def about_the_gradient(why_untested: str) -> Paragraph:
    caveat = "Its gradient was not tested, so what is said of training holds only if that is the value's slope."
    return Paragraph(f"{caveat} {why_untested}")


def calls_json(calls: Calls) -> dict[str, Any]:
    data: dict[str, Any] = {"convention": calls.convention, "example_call": calls.example, "calls": calls.count}
    if calls.malformed is not None:
        data["exploits"] = list(map(_malformed_json, calls.exploits))
        data["raises"] = [_malformed_json(each) for each in calls.malformed if each.effect == "raises"]
    if calls.training:
        data["trains_to_truth"] = calls.training.reaches_truth
        data["training_rests_at"] = [{"chances": x.chances, "output": x.output} for x in calls.training.rests]
    return data


def _rests(training: Training) -> Table:
    rows = [(chances_in_words(each.chances), chances_in_words(each.output)) for each in training.rests]
    return Table(rows, ("true chance", "training comes to rest at"))


def chances_in_words(chances: Sequence[float]) -> str:
    """Two outcomes have one probability. A long list keeps its last few, which are those that the beliefs vary."""
    if len(chances) == 2:
        return f"{chances[1]:.3f}"
    shown = [f"{chance:.3f}" for chance in chances]
    return f"({', '.join(shown if len(shown) <= 5 else [*shown[:2], '…', *shown[-2:]])})"


def _some_of(texts: Sequence[str]) -> str:
    return ", ".join(texts[:_MOST_TEXTS]) + (
        f" and {len(texts) - _MOST_TEXTS} more" if len(texts) > _MOST_TEXTS else ""
    )


def _effect(text: Malformed) -> str:
    if text.beliefs is None:
        return "gives no number"
    low, high = (f"{float(belief):.4g}" for belief in text.beliefs)
    return f"pays on the belief {low}" if low == high else f"pays on beliefs from {low} to {high}"


def _other_text(malformed: Sequence[Malformed]) -> Iterator[str]:
    raising = [each for each in malformed if each.effect == "raises"]
    if len(raising) == len(malformed):  # Text that is harmless is not listed.
        yield "Of the other text that was tried, such as words, nan and numbers out of range, none pays or gives NaN."
    if raising:
        error = next(result for result in raising[0].results if result.startswith(("raised", "returned")))
        yield f"It fails on {_some_of([repr(each.report) for each in raising])}. On the first, it {error}."


def _malformed_json(text: Malformed) -> dict[str, Any]:
    beliefs = text.beliefs and {"from": str(text.beliefs[0]), "to": str(text.beliefs[1])}
    return {"report": text.report, "effect": text.effect, "results": text.results, "beliefs": beliefs}
