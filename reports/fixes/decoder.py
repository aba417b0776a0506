"""Write a rule's decoder as a function. Products are taken in logarithms, so that float32 does not overflow."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ...common.arrays import Floats
from ...common.errors import Undecided
from ...proofs.audit import Audit
from ...proofs.audit.constant import as_fmpq
from ...proofs.audit.decoder import Decoder, NoDecoder
from ...symbolic.categories import leaning
from ...symbolic.floats import in_floats
from ...symbolic.names import LOG, LOGIT
from ...symbolic.printer import text
from ...symbolic.rule import Rule
from ...symbolic.terms import (
    ONE,
    ZERO,
    P,
    Term,
    add,
    build,
    log,
    mul,
    node,
    split_coefficient,
    substitute,
    subterms,
    symbol,
)
from ..audit.learning import FITTED
from . import arrays
from .arrays import Framework

REST, LOG_P, LOG_REST = symbol("rest"), symbol("log_p"), symbol("log_rest")
_FLOORS = 1e-28, 1e-14, 1e-6  # for p and 1 − p, tried in turn
_FUNCTIONS = "exp", "log", "sin", "cos", "asin", "atan"  # which all three frameworks have
_MISS: dict[type, float] = {np.float64: 1e-7, np.float32: 2e-3}
# A gradient divides by a logarithm's argument, and by the square of any other divisor. float32 ends near 1e38.
_LEAST_IN_A_LOGARITHM, _LEAST_DIVISOR = 1e-30, 1e-15
_OTHER_SIZES = 2, 5  # A decoder for any K is checked on these too.
_SIMPLE = "add", "mul", "num", "sym"


class _Spelling(NamedTuple):
    """One way to write a decoder. Its terms are in p, rest and their logarithms."""

    offset: Term
    log_share: Term | None  # With two outcomes these are the log-odds, and with None the offset is the chance.
    floor: float


def decoder_code(audit: Audit) -> str:
    """Return a module with `decode(outputs)`. Raises `NoDecoder` if there is none, or none that passes its check."""
    decoder, rule = audit.decoder(), audit.rule
    for form in _forms(decoder):
        with suppress(Undecided):
            if _is_sound(_written(rule, decoder, form, arrays.NUMPY), audit, decoder, form):
                return _written(rule, decoder, form, arrays.framework_of(rule))
    raise NoDecoder("The decoder could not be written so that it is accurate and finite in float32.")


def _forms(decoder: Decoder) -> Iterator[_Spelling]:
    """The plainest come first."""
    offset, log_share = _with_rest(decoder.offset), _with_rest(_logarithm(decoder.share, decoder))
    if not decoder.has_classes and all(part.op in _SIMPLE for part in subterms(offset)):
        yield _Spelling(offset, None, 0)
    plain = ZERO if not decoder.has_classes else offset
    if (
        all(part.op in _SIMPLE for part in (*subterms(plain), *subterms(log_share)))
        and "log_rest" not in log_share.symbols
    ):
        yield _Spelling(plain, log_share, 0)
    yield from (_Spelling(plain, log_share, floor) for floor in _FLOORS)
    if not decoder.has_classes:
        yield from (_Spelling(offset, None, floor) for floor in _FLOORS)


def _logarithm(product: Term, decoder: Decoder) -> Term:
    """Return the logarithm of a product's size, as a sum over its factors. With K outcomes, constants cancel."""
    middle = {"p": np.float64((decoder.lowest + decoder.highest) / 2), "K": np.float64(3)}
    middle |= {name: np.float64(values[0]) for name, values in decoder.by_class.items()}
    summands = []
    for factor in product.args if product.op == "mul" else [product]:
        base, exponent = factor.args if factor.op == "pow" else (factor, ONE)
        if factor.symbols - {"K"} or not decoder.has_classes:
            size = (
                base if in_floats(base, middle) > 0 else add(*[-x for x in (base.args if base.op == "add" else [base])])
            )
            summands.append(exponent * (size.args[0] if size.op == "exp" else log(size)))
    return add(*summands)


def _with_rest(term: Term) -> Term:
    """Write 1 − p as `rest`, and name the two logarithms, since near 1 neither can be had from p in floats."""

    def make(op: str, *args: Term) -> Term:
        if op == "log" and args[0] in (P, REST):
            return LOG_P if args[0] is P else LOG_REST
        if op != "add":
            return build(op, *args)
        left = sorted(args, key=lambda each: len(split_coefficient(each)[1]))
        paired = []
        while left:
            first = left.pop(0)
            if (partner := -mul(first, P)) in left:
                left.remove(partner)
                first = mul(first, REST)
            paired.append(first)
        return add(*paired)

    return substitute(term, {}, make)


def _written(rule: Rule, decoder: Decoder, form: _Spelling, xp: Framework) -> str:
    m, offset = xp.module, _expression(form.offset, xp)
    body = [f"{name} = {xp.like_outputs.format(list(map(float, each)))}" for name, each in decoder.by_class.items()]
    if decoder.has_classes and rule.outcomes:  # With another K, the same formula would give wrong chances.
        message = f"this decoder is for {rule.outcomes} classes, on the last axis"
        body = [f"if K != {rule.outcomes}:", f'    raise ValueError("{message}")', *body]
    if form.log_share is None:
        body.append(f"return {m}.clip({offset}, 0, 1)")
    elif not decoder.has_classes:
        body += [
            f"log_odds = {_expression(form.log_share, xp)}",
            f"return {m}.exp(-{m}.logaddexp(0 * log_odds, -log_odds))",
        ]
    else:
        if form.log_share is LOG_P:
            body.append("chances = p")
        elif form.log_share is ZERO:  # The shares are equal, as under the Brier score.
            body.append("chances = 1 + 0 * p")
        else:
            body.append(f"log_share = {_expression(form.log_share, xp)}")
            body.append(f"chances = {m}.exp(log_share - {m}.amax(log_share, axis=-1, keepdims=True))")
        if form.offset is not ZERO:
            body.append(
                f"offset = {offset}" + ("" if form.offset.symbols - {"K", *decoder.by_class} else " + 0 * chances")
            )
            body.append("level = (1 - offset.sum(axis=-1, keepdims=True)) / chances.sum(axis=-1, keepdims=True)")
            body.append(f"chances = {m}.clip(offset + level * chances, 0, 1)")
        body.append("return chances / chances.sum(axis=-1, keepdims=True)")
    shape = f"(N, {rule.outcomes or 'K'})" if decoder.has_classes else "(N,)"
    docstring = [
        f"Turn a trained model's outputs, which are {arrays.units_in_words(rule)} of shape {shape}, into true chances.",
        f"It holds while the probabilities are {decoder.scope}.",
        *([] if rule.formula else [FITTED]),
    ]
    if floor := arrays.least_probability(rule, form.floor):
        docstring.append(f"One that is nearer than {floor:g} to 0 or 1 is decoded as if it were that far away.")
    body = arrays.with_probabilities(rule, xp, "outputs", form.floor, body)
    return arrays.module_text(xp, rule, "decoder for", "decode(outputs)", docstring, body)


def _expression(term: Term, xp: Framework) -> str:
    """Write a term as Python. A constant becomes a float, since PyTorch's functions take only tensors."""

    def written(part: Term) -> Term:
        if not part.symbols and not (part.is_integer and abs(part.value) < 10**6):
            value = float(in_floats(part, {}))
            return symbol(f"{value:.12g}") if value > 0 else node("mul", -ONE, symbol(f"{-value:.12g}"))
        if part.op in ("add", "mul", "pow"):
            return node(part.op, *map(written, part.args))
        if part.op in _FUNCTIONS and part.symbols - {"K"}:
            return node(f"{xp.module}.{part.op}", *map(written, part.args))
        if part.args:
            raise Undecided(f"array code for {part.op}")
        return part

    return re.sub(r"(?<=[\w)])([*/])(?=[\w(])", r" \1 ", text(written(term)))


def _is_sound(code: str, audit: Audit, decoder: Decoder, form: _Spelling) -> bool:
    """Whether the code matches the formula on ordinary outputs, and is safely finite on extreme ones."""
    decode, size = arrays.function_in(code, "decode"), audit.size

    def matches(largest: float, least: float, kind: type, size: int = size) -> bool:
        chances, outputs = arrays.in_own_units(audit.rule, arrays.trial_logits(size, largest))
        kept = chances.min(axis=1) > least
        wanted = np.clip([decoder([fmpq(*x.as_integer_ratio()) for x in row]) for row in chances[kept].tolist()], 0, 1)
        wanted = wanted / wanted.sum(axis=1, keepdims=True) if decoder.has_classes else wanted[:, 1]
        return np.allclose(decode(outputs[kept].astype(kind)), wanted, rtol=0, atol=_MISS[kind])

    sizes = {size, *_OTHER_SIZES} if decoder.has_classes and not audit.rule.outcomes else {size}
    if not all(matches(arrays.ORDINARY_LOGIT, 0, kind, each) for kind in _MISS for each in sizes):
        return False
    # Unlike a probability, a logit or a logarithm keeps its digits near certainty.
    has_digits, least = arrays.scale_of(audit.rule) in (LOG, LOGIT), max(form.floor, float(decoder.lowest))
    if has_digits and not matches(arrays.CONFIDENT_LOGIT, least, np.float32):
        return False
    if form.floor and _floor_loses_chances(form.floor, decoder, size):
        return False
    _, outputs = arrays.in_own_units(audit.rule, arrays.trial_logits(size, arrays.LARGEST_LOGIT))
    return bool(np.isfinite(decode(outputs.astype(np.float32))).all()) and _has_tame_gradient(form, decoder, size)


def _floor_loses_chances(floor: float, decoder: Decoder, size: int) -> bool:
    """Whether outputs far beyond the floor stand for other chances than it does. The code would decode them alike."""

    def decoded(chance: Fraction) -> Floats:
        return np.clip(decoder([as_fmpq(each) for each in leaning(chance, size)]), 0, 1)

    least = Fraction(floor)
    pairs = (least, least**2), (1 - least, 1 - least**2)
    return any(
        np.max(np.abs(decoded(at) - decoded(beyond))) > _MISS[np.float32]
        for at, beyond in pairs
        if decoder.lowest < beyond < decoder.highest
    )


def _has_tame_gradient(form: _Spelling, decoder: Decoder, size: int) -> bool:
    """Whether nothing that a gradient would divide by comes near 0, from the floor of p to the floor of 1 − p."""
    small = np.geomspace(form.floor or arrays.LOWEST_FLOOR, 0.5, 200)[:, None]
    p, rest = np.concatenate([small, 1 - small]), np.concatenate([1 - small, small])
    log_p, log_rest = (np.where(a < b, np.log(a), np.log1p(-np.minimum(a, b))) for a, b in ((p, rest), (rest, p)))
    names = {"p": p, "rest": rest, "log_p": log_p, "log_rest": log_rest, "K": np.float64(size)}
    names |= {name: np.array(values, float) for name, values in decoder.by_class.items()}
    for part in (*subterms(form.offset), *subterms(form.log_share or ZERO)):
        is_divisor = part.op == "pow" and not (part.args[1].is_integer and part.args[1].value > 0)
        least = _LEAST_IN_A_LOGARITHM if part.op == "log" else _LEAST_DIVISOR if is_divisor else None
        if least and not np.all(np.abs(in_floats(part.args[0], names)) >= least):
            return False
        if not np.all(np.abs(in_floats(part, names)) < 1 / _LEAST_DIVISOR):
            return False
    return True
