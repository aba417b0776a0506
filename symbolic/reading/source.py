"""Find a rule in a file, a live function or a typed line, and read it under its calling convention."""

import ast
import inspect
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from flint import fmpq

from ...common.errors import InputError, Undecided
from ..categories import RESERVED, K, Y, is_categorical
from ..functions import negative
from ..legal import LOG, LOGIT, RANGE, Reports, read_reports
from ..names import listed_value, report_and_outcome, title_of
from ..parameters import Parameter, Table
from ..parser import CONSTANTS, MAX_LENGTH, TYPOGRAPHY, is_free_name, parse
from ..printer import as_code, text
from ..source import Source
from ..terms import ONE, ZERO, P, R, Term, build, node, number, substitute, subterms, symbol
from . import objects, statements, values
from .bindings import bound_names
from .convention import Convention, Options, quoted_decisions, scale_of, settle
from .effects import Effects
from .guards import Guards, is_harmless
from .library import DETACHED, LIBRARY, attached
from .operators import attribute
from .python import Reader
from .scopes import Class, File, Function, Instance, Local, from_python, named
from .softmax import tidied
from .steps import refuse_a_step_at, refuse_missed_steps
from .undefined import in_own_units, refuse_hidden_nan, require_values
from .units import has_logarithm, in_probabilities, likely_scale
from .values import Array, Named, Unreadable, numeric

MOST_BYTES = 2**20
_OVER_A_BATCH = re.compile(r"\b(sum|f?mean|average|dot|len|\w*(_loss|Loss)|binary_cross_entropy\w*)\s*\(")
_OF_A_LIBRARY = re.compile(r"\b(np|numpy|jnp|jax|torch|F|scipy)\.")
_IN_MATH = {"pi": "pi", "E": "e", "oo": "inf"}
_MODULES = {"np": "numpy", "jnp": "jax.numpy", "F": "torch.nn.functional"}
_MODULES |= {name: name for name in ("numpy", "torch", "jax", "scipy", "math")}


class Translation(NamedTuple):
    """What reading gives, from which `Rule.of` makes a rule."""

    formula: str  # the formula in p and r
    parameters: tuple[Parameter, ...]  # the parameters that are left in the formula
    source: Source
    reports: Reports | None
    kind: str | None  # "loss" or "score", if the function's name says which


def read_code(
    rule: object, parameters: Sequence[Parameter], literals: Mapping[str, object], options: Options
) -> Translation:
    """Read `FILE.py:NAME`, or a live function. `literals` are the parameters that are not numbers."""
    with explained(name := name_of(rule)):
        given = values_for(parameters, literals)
        own, reader, convention = _read(rule, name, given, options)
        if convention.outcome_shape == (values.BATCH, K) and options.shapes is None:
            # One-hot code with no axis fits one forecast too. There len() is K, which may do no more than rescale it.
            single = own
            with suppress(InputError, Unreadable):
                single = _read(rule, name, given, options._replace(shapes="(K,),(K,)"))[0]
            if substitute(own, {}, build) not in (substitute(x, {}, build) for x in (single, node("mul", K, single))):
                raise Unreadable('it may take one forecast or a batch. Give --shapes "(K,),(K,)" or "(N,K),(N,K)"')
        idle = []
        for each in given:  # A parameter has no effect if both its default and any other value give the same.
            with suppress(InputError, Unreadable):
                without = {key: value for key, value in given.items() if key != each}
                other = "any other word" if isinstance(given[each], str) else Array(symbol("any value"))
                again = [_read(rule, name, x, options) for x in (without, without | {each: other})]
                if all((formula, theirs.guards) == (own, reader.guards) for formula, theirs, _ in again):
                    idle.append(each)
        settings = [x.as_typed for x in parameters if not x.is_range] + [f"{x}={y!r}" for x, y in literals.items()]
        found = _translation(_labelled(name, settings), reader, own, convention, options, parameters)
    return found._replace(source=replace(found.source, idle=tuple(idle)))


class Code(NamedTuple):
    """A function that is ready to be read."""

    reader: Reader
    function: Function
    title: str
    given: dict[str, object]  # its parameters, apart from those that its class took
    used: str  # text that names the libraries that it may use

    @property
    def arguments(self) -> list[str]:
        return [each.arg for each in self.function.arguments]

    @property
    def required(self) -> list[str]:
        """The arguments that still need a value."""
        return [each for each in self.arguments if each not in {*self.given, *self.function.defaults}]

    def settled(self, report: str, outcome: str, options: Options) -> Convention:
        """Settle how the function is called, and tell the reader whether that is with arrays or tensors."""
        convention = settle(self.reader, self.function, self.title, report, outcome, options)
        may_take_tensors = "torch" in self.used and _may_take_tensors(self.function, convention)
        self.reader.has_tensors = convention.library == "torch" or may_take_tensors
        self.reader.has_libraries |= bool(convention.report_shape) and not convention.has_lists
        are_numbers = {self.function.annotation(each) for each in (report, outcome)} <= {"float", "int", "bool"}
        self.reader.may_be_a_batch = not (convention.report_shape or options.shapes or are_numbers)
        library = convention.library or ("torch" if may_take_tensors else "")
        has_outcome_first = self.arguments.index(outcome) < self.arguments.index(report)
        texts = quoted_decisions(self.used + ast.unparse(self.function.definition), options)
        return replace(convention, texts=texts, library=library, has_outcome_first=has_outcome_first)


def name_of(rule: object) -> str:
    return str(rule).strip() if isinstance(rule, str) else title_of(rule)


def values_for(parameters: Sequence[Parameter], literals: Mapping[str, object]) -> dict[str, object]:
    """Return what the code is given for each parameter."""
    return {x.name: _value_of(x) for x in parameters} | {x: from_python(each) for x, each in literals.items()}


def find_code(rule: object, name: str, given: Mapping[str, object], options: Options) -> Code:
    """Find the function that `FILE.py:NAME`, or a live callable, stands for."""
    path, _, title = name.rpartition(":")
    content = _content(path) if isinstance(rule, str) else b""
    modules = [] if isinstance(rule, str) else inspect.getmembers(inspect.getmodule(rule), inspect.ismodule)
    used = content.decode(errors="replace") + " ".join(module.__name__ for _, module in modules)
    has_libraries, module = bool(re.search("numpy|scipy|torch|jax", used)), _parsed(content)
    reader = Reader(path or name, options.size, options.shapes is not None, has_libraries, effects=Effects(module))
    top, _, method = title.partition(".") if isinstance(rule, str) else (title, "", "")
    found = File(module, reader.effects, reader.constant).find(top) if isinstance(rule, str) else from_python(rule)
    if found == Named(f"builtins.{top}"):
        raise Unreadable(f"the file does not define {top}")
    function = _function(reader, found, method, given := dict(given))
    code = Code(reader, function, title if method in ("forward", "__call__") else method or top, given, used)
    if unknown := [each for each in (*given, options.report, options.outcome) if each not in (None, *code.arguments)]:
        raise Unreadable(f"it has no argument {unknown[0]}")
    return code


def _read(rule: object, name: str, given: Mapping[str, object], options: Options) -> tuple[Term, Reader, Convention]:
    """Read the code once. Return its formula in the author's units, the reader with its guards, and the convention."""
    reader, function, _, given, _ = code = find_code(rule, name, given, options)
    convention = code.settled(*_roles(code.required, code.arguments, options), options)
    try:
        own = _formula(reader, lambda both: reader.call(function, [], given | both), convention, options)
        return own, reader, convention
    except (InputError, Unreadable) as error:
        advice = f"It was taken to get {convention}. To change that, give --outcomes, --shapes or --scale."
        raise type(error)(f"{error}\n{advice}") from None


def _may_take_tensors(function: Function, convention: Convention) -> bool:
    """Tell whether a function in a file that uses PyTorch names it, or takes arrays and names no other library."""
    modules = set(re.findall(r"\b(\w+)\.", ast.unparse(function.definition)))
    takes_arrays = bool(convention.report_shape) and not convention.has_lists
    return "torch" in modules or (takes_arrays and not modules & {"np", "numpy", "jnp"})


def _formula(
    reader: Reader, call: Callable[[dict[str, object]], object], convention: Convention, options: Options
) -> Term:
    """Return the formula for one example. Decisions that are words are read one by one, and p counts them."""
    decisions = read_reports(None, None, options.decisions, ONE.value)
    arguments = convention.arguments(reader.has_libraries)
    if not (decisions and decisions.are_named):
        return term_of(call(arguments))
    if convention.report_shape:
        raise Unreadable("decisions that are words are read one at a time, and it seems to take a batch")
    branches = []
    for name, place in zip(decisions.names, decisions.values, strict=True):
        decision = name if name in convention.texts else from_python(listed_value(name))
        with values.in_progress(reader.tests_passed, is_chosen := node("==", P, parse(place))):  # Guards see this.
            branches += [term_of(call(arguments | {convention.report: decision})), is_chosen]
    return node("Piecewise", *branches)


def term_of(result: object) -> Term:
    """Return the formula for one example, from the value that the code returns."""
    if isinstance(result, tuple | dict):
        raise Unreadable("it returns several values, and it cannot be told which is the rule")
    if result is values.RAISES or result is None:
        raise Unreadable("it does not return a number" if result is None else "it always raises an exception")
    term = result.term if isinstance(result, values.Total) else numeric(values.unlisted(result))
    live = substitute(term, {}, lambda op, *args: ONE if op == DETACHED else node(op, *args))
    if live is not term and live.symbols & values.OF_REPORT:
        raise Unreadable("part of its result is made a plain number, which in PyTorch stops that part's gradient")
    if values.CLASS.name in term.symbols:
        raise Unreadable("it gives a number for each class, and not one for the forecast")
    return attached(term)


def _translation(
    label: str, reader: Reader, own: Term, convention: Convention, options: Options, given: Sequence[Parameter]
) -> Translation:
    """Turn `own`, the formula in the author's units, into one in probabilities, and find its legal reports."""
    positive = [symbol(x.name) for x in given if x.is_range and x.lower is not None and x.lower >= 0]
    own = substitute(own, {node("Max", each, ZERO): each for each in positive})
    # A decimal is written as a symbol that is spelled like it, so that it is printed as it was typed.
    typed = {value: symbol(digits) for value, digits in reader.decimals.items()}
    typed |= {negative(value): negative(each) for value, each in typed.items()}
    if reader.asks_if_finite and convention.scale in (LOG, LOGIT):
        raise Unreadable("its value depends on whether the report is infinite, which a logit or a logarithm can be")
    if can_be_nan := reader.has_libraries or not reader.is_formula:  # In a plain formula, 0·∞ is 0.
        require_values(own)
    as_computed = own
    names, guards = (convention.report, convention.outcome), list(map(attached, reader.guards))
    if taken := {*names, *(RESERVED if convention.has_classes else ())} & {x.name for x in given if x.is_range}:
        raise Unreadable(f"{min(taken)} has a meaning in the formula, so this parameter needs another name")
    if convention.has_classes:
        if reader.wants_whole:
            raise Unreadable(f"it may take only whole numbers for {names[0]}. With K outcomes every report is legal")
        own, reports, refuses_an_end = _over_classes(own, guards, convention, options), None, False
        formula = shown = substitute(own, typed)
        as_computed = substitute(tidied(as_computed, keeps_zeros=True), {values.OUTCOME: Y})
        as_computed = own if values.LOGITS.name in as_computed.symbols else as_computed
    else:
        reports, refuses_an_end = _legal_reports(own, Guards(guards), convention, options)
        is_whole = reports and reports.form != RANGE and all(x.lstrip("-").isdigit() for x in reports.names)
        if reader.wants_whole and not is_whole:
            raise Unreadable(f"it may take only whole numbers for {names[0]}. List them with --reports and --step 1")
        formula = substitute(in_probabilities(own, convention.scale), typed)
        typed |= {CONSTANTS[x]: symbol(f"math.{name}") for x, name in _IN_MATH.items() if x in names}
        own_names = {} if is_categorical(own) else {P: symbol(names[0]), R: symbol(names[1])}
        shown = substitute(own, typed | own_names)
    is_whole_formula = own.symbols <= {"p", "r", *(x.name for x in given if not x.table)}  # If not, `Rule` refuses it.
    if can_be_nan and (is_whole_formula or not reader.is_formula):
        for member in _members(given):
            refuse_hidden_nan(reader, as_computed, convention, member, options.size, reports)
            if isinstance(unit := convention.scale, fmpq) and not (reader.is_formula or convention.has_classes):
                _refuse_steps(in_probabilities(as_computed, ONE.value), Guards(guards), reports, unit, member)
    written = as_code(shown, None if convention.has_classes else symbol(names[1]))
    is_plain = reader.is_formula and (is_categorical(own) or not convention.report_shape)
    scale, words = str(convention.scale), "" if is_plain else str(convention)
    source = Source(label, written, *names, scale, words, refuses_an_end, convention.has_labels, convention.shapes)
    source = replace(source, library=convention.library, has_outcome_first=convention.has_outcome_first)
    left = tuple(each for each in given if each.name in own.symbols)
    return Translation(text(formula), left, source, reports, convention.kind)


def _refuse_steps(own: Term, guards: Guards, reports: Reports | None, scale: fmpq, given: Sequence[Parameter]) -> None:
    legal = in_own_units(reports, scale) if reports else [fmpq(0), scale]
    if reports and reports.form != RANGE:
        refuse_missed_steps(own, legal, given)
        return
    for end, other in legal, legal[::-1]:
        if guards.refuses(end):
            refuse_a_step_at(own, end, other, given)


def _members(given: Sequence[Parameter]) -> Iterator[list[Parameter]]:
    """Yield a usual member of a family, and then those at each end of a range."""
    yield (usual := [each.usual for each in given])
    for end in (x for each in given if each.is_range for x in each.split(()) if not x.is_range):
        yield [end if each.name == end.name else each for each in usual]


def _over_classes(own: Term, guards: Sequence[Term], convention: Convention, options: Options) -> Term:
    """Return the formula in p and y, for code over K outcomes, after checking its units and its guards."""
    entrywise = substitute(own, {}, lambda op, *args: args[0] if op == "at" else node(op, *args))  # p[i] becomes p.
    takes_exp = any(x.op == "exp" and "p" in x.symbols and not has_logarithm(x) for x in subterms(own))
    _require_scale(convention, options, LOGIT if takes_exp else likely_scale(entrywise))
    if values.LOGITS.name in (own := substitute(tidied(own), {values.OUTCOME: Y})).symbols:
        raise Unreadable("logits are known only through softmax, or what else cancels a shift in them all")
    if not is_categorical(own := in_probabilities(own, ONE.value)):  # That only writes out sigmoid and softplus.
        raise Unreadable("it does not depend on the probabilities of the classes")
    if options.limits_reports:
        raise Unreadable("with K outcomes every report is legal")
    if not all(is_harmless(guard, options.size) for guard in guards):
        raise Unreadable(
            "it raises an exception on some inputs, and with K outcomes every report must be legal. "
            "If it takes just one number of classes, give that with --outcomes"
        )
    return own


def _legal_reports(own: Term, guards: Guards, convention: Convention, options: Options) -> tuple[Reports | None, bool]:
    """Check the units of code with two outcomes, and return what `Guards.legal` does."""
    for part, role, name in (P, "report", convention.report), (R, "outcome", convention.outcome):
        if part.name not in own.symbols:
            raise Unreadable(f"its value does not depend on the {role}, {name}")
    _require_scale(convention, options, likely_scale(own) or guards.likely_scale())
    given = read_reports(options.reports, options.step, options.decisions, convention.scale)
    return guards.legal(given, convention.scale)


def _require_scale(convention: Convention, options: Options, likely: str | None) -> None:
    """Refuse code that `likely` has other units, unless an option or a name has settled them."""
    if options.scale is None and convention.scale not in (1, LOG, LOGIT) and not likely:
        raise Unreadable(f"only its name makes {convention.report} a percentage. Give --scale 100, or 1 if it is not")
    if likely and not convention.is_scale_known:
        raise Unreadable(
            f"{convention.report} may not be a probability. Audit it with --scale {likely}, or 1 if it is one, "
            "or list its values with --decisions if it claims none"
        )


def _labelled(label: str, settings: Sequence[str]) -> str:
    return f"{label} ({', '.join(settings)})" if settings else label


def read_typed(typed: str, parameters: Sequence[Parameter], options: Options) -> Translation:
    """Read a typed formula that has other names or units, or that uses definitions and Python's functions."""
    report, outcome = options.report or "p", options.outcome or "r"
    fixed = {each.name: _value_of(each) for each in parameters if each.value is not None}
    reader, shape = typed_reader(typed)
    with explained("the formula"):
        if len(typed) > MAX_LENGTH:
            raise Unreadable(f"it is past the limit of {MAX_LENGTH:,} characters")
        if len({report, outcome, *(each.name for each in parameters)}) < 2 + len(parameters):
            raise Unreadable("the report, the outcome and each parameter need different names")
        if taken := {x for x in (report, outcome, *(each.name for each in parameters)) if not is_free_name(x)}:
            raise Unreadable(f"{taken.pop()} is a constant in formulas")
        if unused := [each.name for each in parameters if each.name not in re.findall(r"\w+", typed)]:
            raise Unreadable(f"it has no parameter {unused[0]}")
        if re.search(r"\b(axis|dim)\s*=\s*[^\s0]", typed):
            raise Unreadable(
                "an axis may hold the classes or the batch. Write a sum over classes as Sum(r[i]*log(p[i]))"
            )
        scale = scale_of(options, report) or (ONE.value if report == "p" else None)
        texts = quoted_decisions(typed, options)
        convention = Convention(report, outcome, shape, shape, scale or ONE.value, bool(scale), texts=texts)
        names = {each.name for each in parameters}
        own = _formula(reader, lambda x: typed_value(reader, typed, TypedScope(fixed | x, names)), convention, options)
        if is_categorical(own):
            if convention.scale != 1:
                raise Unreadable("with K outcomes a typed report is made of probabilities. Write 100*p[i] for percent")
            if taken := fixed.keys() & RESERVED:
                raise Unreadable(f"with K outcomes {taken.pop()} has a meaning, so this parameter needs another name")
        label = _labelled(" ".join(typed.split()), [each.as_typed for each in parameters if each.value is not None])
        return _translation(label, reader, own, convention, options, parameters)


def typed_reader(typed: str) -> tuple[Reader, values.Shape]:
    """Return a reader for a typed line, and the shape of its report, which is a batch if the line adds one up."""
    is_batch, has_libraries = bool(_OVER_A_BATCH.search(typed)), bool(_OF_A_LIBRARY.search(typed))
    reader = Reader("the formula", None, True, has_libraries, may_be_a_batch=not is_batch, is_formula=True)
    return reader, (values.BATCH,) if is_batch else ()


def typed_value(reader: Reader, typed: str, names: "TypedScope") -> object:
    """Return a typed line's value. One that parses as a formula keeps that meaning, and any other is Python."""
    with suppress(InputError):
        formula = parse(typed)
        return Array(substitute(formula, {symbol(name): names.symbol(name) for name in formula.symbols}))
    if "#" in typed:
        raise Unreadable("a formula is one line, so it cannot hold a comment")
    if re.search(r"\^\s*[^\s\d.]", typed) and re.search(r"\b(int|bool|long)", typed):
        raise Unreadable("between whole numbers, ^ may be a power or exclusive or. Write ** or !=")
    *definitions, last = _parsed(typed.translate(TYPOGRAPHY).replace("^", "**").strip()).body or [ast.Pass()]
    if taken := names.parameters & set(bound_names(definitions)):
        raise Unreadable(f"it defines {min(taken)} itself, so that is no parameter")
    if not isinstance(last, ast.Expr):
        raise Unreadable("it must end with an expression")
    return statements.run(reader, [*definitions, ast.copy_location(ast.Return(last.value), last)], Local({}, names))


class TypedScope:
    """The scope of a typed formula, in which functions need no import, and any other name is a parameter."""

    def __init__(self, parts: Mapping[str, object], parameters: Set[str]) -> None:
        self._parts, self.parameters = parts, parameters

    def find(self, name: str) -> object:
        if name in self._parts or name in CONSTANTS:
            return self._parts[name] if name in self._parts else Array(CONSTANTS[name])
        if name in _MODULES:
            return Named(_MODULES[name])
        spelling = {"ln": "log", "Abs": "abs", "Min": "min", "Max": "max", "ceiling": "ceil"}.get(name, name)
        modules = "builtins", "math", "numpy", "scipy.special", "torch.nn.functional", "torch"
        path = next((f"{x}.{spelling}" for x in modules if callable(LIBRARY.get(f"{x}.{spelling}"))), None)
        return named(path) if path else _unknown_number(self.symbol(name).name)

    def symbol(self, name: str) -> Term:
        if name in ("p", "r") and name not in self._parts:
            raise Unreadable(f"{name} is neither the report nor the outcome here, so it needs another name")
        return numeric(self._parts[name]) if name in self._parts else symbol(name)


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn whatever stops a reading into a message for the user."""
    try:
        yield
    except Unreadable as reason:
        raise InputError(f"cannot read {name}: {reason}") from None
    except (RecursionError, MemoryError):
        raise InputError(f"cannot read {name}: it is nested too deep, or calls itself") from None
    except Undecided:
        raise InputError(f"cannot read {name}: its formula is too long") from None
    except ValueError as error:  # `ast` cannot print some text and some numbers that it can parse.
        raise error if isinstance(error, InputError) else InputError(f"cannot read {name}: {error}") from None
    except ZeroDivisionError:
        raise InputError(f"cannot read {name}: it divides by zero") from None
    except OverflowError:
        raise InputError(f"cannot read {name}: one of its numbers is too large for a float") from None


def module_in(path: str) -> ast.Module:
    with explained(path):
        return _parsed(_content(path))


def _parsed(source: str | bytes) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError) as error:
        raise Unreadable(f"line {getattr(error, 'lineno', 1)} is not Python: {getattr(error, 'msg', error)}") from None


def _content(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise Unreadable(getattr(error, "strerror", error)) from None
    if len(content) > MOST_BYTES:
        raise Unreadable(f"the file is past the limit of {MOST_BYTES // 2**20} MiB")
    return content


def _function(reader: Reader, found: object, method: str, given: dict[str, object]) -> Function:
    """Return the function to read, building its object if need be. What `__init__` takes is removed from `given`."""
    if isinstance(found, Class):
        member, start = (objects.member(reader, found, name, None) for name in (method, "__init__"))
        if isinstance(member, Function) and objects.is_static(member.definition):
            return member
        settings = [each.arg for each in start.arguments] if isinstance(start, Function) else []
        found = reader.call(found, [], {name: given.pop(name) for name in settings if name in given})
    if method:
        found = attribute(found, method, is_called=True)
    if isinstance(found, Instance):
        return objects.called_method(found)
    if not isinstance(found, Function):
        raise Unreadable("it is not a function written in Python, or a class with `forward` or `__call__`")
    return found


def _roles(required: list[str], arguments: list[str], options: Options) -> tuple[str, str]:
    """Decide which argument is the report and which the outcome, from the options or from usual names."""
    if len(arguments) < 2:
        raise Unreadable("it needs one named argument for the report, and one for the outcome")
    if found := report_and_outcome(required, options.report, options.outcome):
        return found
    raise Unreadable(f"say which of {', '.join(arguments)} is which, with --report NAME and --outcome NAME")


def _value_of(parameter: Parameter) -> object:
    """Return what the code is given for a parameter: its value or table, or for a range a symbol."""
    if not parameter.is_range:
        return _fixed_value(parameter.table or parameter.value)
    return _unknown_number(parameter.name)


def _unknown_number(name: str) -> Array:
    """Return a parameter that stays a symbol. The reader would take K for a number of classes, at least 2."""
    if name == K.name or not is_free_name(name):
        raise InputError(f"{name} has a meaning of its own in formulas, so this parameter needs another name")
    return Array(symbol(name), memory=values.NO_MEMORY)


def _fixed_value(value: "fmpq | Table") -> object:
    if isinstance(value, tuple):
        return tuple(map(_fixed_value, value))
    return Array(number(value), (), value.q != 1, values.NO_MEMORY)
