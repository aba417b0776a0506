"""Write array code in the author's framework, starting from outputs in the author's units."""

import keyword
import math
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ...common.arrays import Floats
from ...symbolic.names import LOG, LOGIT
from ...symbolic.rule import Rule

ORDINARY_LOGIT, CONFIDENT_LOGIT = 5, 12
LARGEST_LOGIT = 60  # Generated code is finite in float32 up to here.
LOWEST_FLOOR = 1e-30  # It keeps a logarithm finite, where no floor was asked for.
FIRST_WORDS = "# Propriety wrote this"  # Each generated file starts so, which tells it from the author's own code.
_OWN_NAMES = {"np", "jnp", "torch", "K", "p", "rest", "log_p", "log_rest", "hit", "loss", "shifted", "behind", "others"}


class Framework(NamedTuple):
    """How one library spells the few things that the three do not spell alike."""

    imports: str
    module: str
    array: str
    like_outputs: str  # a constant vector, of the outputs' type and on their device
    one_hot: str
    widened: str = "{0}.astype({module}.promote_types({0}.dtype, {module}.float32))"  # since float16 would overflow


_BY_COMPARISON = "1.0 * ({labels}[..., None] == {module}.arange(K))"
NUMPY = Framework("import numpy as np", "np", "np.asarray({})", "np.asarray({}, log_p.dtype)", _BY_COMPARISON)
FRAMEWORKS = {
    "jax": Framework("import jax.numpy as jnp", "jnp", "jnp.asarray({})", "jnp.asarray({})", _BY_COMPARISON),
    "torch": Framework(
        "import torch",
        "torch",
        "torch.as_tensor({})",
        "log_p.new_tensor({})",
        "torch.nn.functional.one_hot({labels}.long(), K)",
        "{0}.to(torch.promote_types({0}.dtype, torch.float32))",
    ),
}


def framework_of(rule: Rule) -> Framework:
    library = rule.calls.library if rule.calls else rule.source.library if rule.source else ""
    return FRAMEWORKS.get(library, NUMPY)


def scale_of(rule: Rule) -> str:
    return rule.source.scale if rule.source else "1"


def safe_name(name: str, otherwise: str, *taken: str) -> str:
    """Return one of the author's names, unless it is not a plain identifier or the code uses it for something else."""
    is_safe = name.isidentifier() and name.isascii() and not keyword.iskeyword(name)
    return name if is_safe and name not in {*_OWN_NAMES, *taken} else otherwise


def units_in_words(rule: Rule) -> str:
    words = {"1": "probabilities", LOGIT: "logits", LOG: "log-probabilities"}
    scale = scale_of(rule)
    return words[scale] if scale in words else f"numbers out of {float(Fraction(scale)):g}"


def least_probability(rule: Rule, floor: float) -> float:
    """Return the floor that `with_probabilities` puts under p. Logits, and K logarithms, need none."""
    needs_none = scale_of(rule) == LOGIT or (scale_of(rule) == LOG and rule.is_categorical)
    return floor or (0 if needs_none else LOWEST_FLOOR)


def with_probabilities(rule: Rule, xp: Framework, name: str, floor: float, body: Sequence[str]) -> list[str]:
    """Put before the body those lines that it needs, of those that give K, p, rest = 1 − p, and their logarithms.

    `name` holds the outputs. Unless the floor is 0, neither p nor the rest falls below it.
    """
    m, scale, least = xp.module, scale_of(rule), math.log(floor or LOWEST_FLOOR)
    lines = {"K": f"{name}.shape[-1]"}
    if scale == LOGIT and not rule.is_categorical:
        lines["shifted"] = f"{m}.clip({name}, {least:.4g}, {-least:.4g})" if floor else f"1.0 * {name}"
        lines["log_p"] = f"-{m}.logaddexp(0 * shifted, -shifted)"
        lines["log_rest"] = f"-{m}.logaddexp(0 * shifted, shifted)"
        lines |= {"p": f"{m}.exp(log_p)", "rest": f"{m}.exp(log_rest)"}
    elif scale in (LOGIT, LOG):
        lines["shifted"] = f"{name} - {m}.amax({name}, axis=-1, keepdims=True)"
        total = f"{m}.log({m}.exp(shifted).sum(axis=-1, keepdims=True))"
        if re.search(r"\b(log_)?rest\b", "\n".join(body)):
            # The leader's 1 stays out of the sum. In float32 it would round away the others, which make its `rest`.
            lines["behind"] = f"-{m}.sign(shifted)"
            ties, others = (f"({x}).sum(axis=-1, keepdims=True)" for x in ("1 - behind", f"behind * {m}.exp(shifted)"))
            lines["others"], total = f"({ties} - 1) + {others}", f"{m}.log1p(others)"
        logarithms = f"shifted - {total}" if scale == LOGIT else name
        has_floor = least_probability(rule, floor)
        lines["log_p"] = f"{m}.clip({logarithms}, {least:.4g}, -{floor:g})" if has_floor else logarithms
        lines |= {"p": f"{m}.exp(log_p)", "rest": f"{m}.clip(-{m}.expm1(log_p), {floor or LOWEST_FLOOR:g}, 1)"}
        lines["log_rest"] = f"{m}.log(rest)"
    else:
        chances = name if scale == "1" else f"{name} / {float(Fraction(scale))!r}"
        lines["p"] = f"{m}.clip({chances}, {floor or LOWEST_FLOOR:g}, {1 - floor:.7g})"
        lines["rest"] = f"{m}.clip(1 - p, {floor or LOWEST_FLOOR:g}, 1)"
        lines |= {"log_p": f"{m}.log(p)", "log_rest": f"{m}.log(rest)"}
    kept = list(body)
    for local, value in reversed(lines.items()):
        if re.search(rf"\b{local}\b", "\n".join(kept)):
            kept.insert(0, f"{local} = {value}")
    return [f"{name} = {xp.array.format(name)}", f"{name} = {xp.widened.format(name, module=m)}", *kept]


def module_text(
    xp: Framework, rule: Rule, heading: str, signature: str, docstring: Sequence[str], body: Sequence[str]
) -> str:
    """The rule's title is the author's text, so it goes into a comment, with every odd character escaped."""
    first, *more = docstring
    described = [f'"""{first}', "", *more, '"""'] if more else [f'"""{first}"""']
    lines = [f"{FIRST_WORDS} {heading} {rule.title!a}.", "", xp.imports, "", "", f"def {signature}:"]
    return "\n".join([*lines, *(f"    {line}".rstrip() for line in (*described, *body))]) + "\n"


def function_in(code: str, name: str) -> Callable[..., Any]:
    """Load code that was just written here, for NumPy, so that it can be checked."""
    scope: dict[str, Any] = {}
    exec(code, scope)
    function: Callable[..., Any] = np.errstate(all="ignore")(scope[name])
    return function


def trial_logits(size: int, largest: float) -> Floats:
    """Rows of logits up to this size: random ones, and ones in which a single outcome is far ahead or far behind."""
    draws, steps = np.random.default_rng(0), np.linspace(-largest, largest, 9)[:, None]
    last = np.eye(1, size, size - 1)
    spread = steps if size == 2 else 2 * steps
    return np.concatenate([draws.uniform(-1, 1, (3, size)) * largest / 2, last * spread - (size > 2) * steps])


def in_own_units(rule: Rule, logits: Floats) -> tuple[Floats, Floats]:
    """Return the probabilities that these logits stand for, and the same as the author's outputs."""
    logarithms = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    scale, chances = scale_of(rule), np.exp(logarithms)
    if scale == LOGIT:
        return chances, logits if rule.is_categorical else logits[:, 1] - logits[:, 0]
    outputs = logarithms if scale == LOG else chances * float(Fraction(scale))
    return chances, outputs if rule.is_categorical else outputs[:, 1]
