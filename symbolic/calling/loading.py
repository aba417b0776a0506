"""Import a user's code, and make it a function of a report and an outcome."""

import importlib
import importlib.util
import inspect
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from traceback import extract_tb
from typing import TYPE_CHECKING, Any, NoReturn

from ...common.errors import InputError
from ..names import report_and_outcome, title_of
from .findings import Request

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

IMPORT_SECONDS, CALL_SECONDS = 120, 15
_LONGEST_MESSAGE = 300


class CallFailed(Exception):
    """The code raised, or returned something that is not a number. The message says which."""


class _OutOfTime(BaseException):
    """The code has hung. This is not an `Exception`, so that the code's own `except Exception` lets it through."""


@dataclass
class LoadedFunction:
    """The user's callable, with every other argument settled."""

    code: Callable[..., Any]
    title: str
    report: str
    outcome: str
    signature: inspect.Signature
    others: Mapping[str, object] = field(default_factory=dict)
    are_names_clear: bool = True  # If not, the order of the arguments was only assumed.
    count: int = 0

    def __call__(self, report: object, outcome: object, others: Mapping[str, object]) -> object:
        self.count += 1
        with guarded(CALL_SECONDS, f"a call of {self.title}"):
            bound = inspect.BoundArguments(self.signature, self._by_name(report, outcome, others))
            result = self.code(*bound.args, **bound.kwargs)
            return _awaited(result) if inspect.isawaitable(result) else result

    def _by_name(self, report: object, outcome: object, others: Mapping[str, object]) -> dict[str, object]:
        given = {**others, self.report: report, self.outcome: outcome}
        known = self.signature.parameters
        extra = {name: given.pop(name) for name in list(given) if name not in known}
        return given | {name: extra for name, each in known.items() if each.kind is each.VAR_KEYWORD}

    def written_call(self, report: str, outcome: str, others: Mapping[str, str]) -> str:
        """Write a call as Python, from the text of its arguments."""
        given = {self.report: report, self.outcome: outcome, **others}
        by_place = [x.name for x in self.signature.parameters.values() if x.kind is x.POSITIONAL_ONLY]
        arguments = [given.pop(name) for name in by_place if name in given]
        return f"{self.title}({', '.join([*arguments, *(f'{name}={text}' for name, text in given.items())])})"

    def annotation(self, name: str) -> str:
        parameter = self.signature.parameters.get(name)
        hint = parameter.annotation if parameter else ""
        return hint.__name__ if isinstance(hint, type) else str(hint)


def load(request: Request) -> LoadedFunction:
    """Find the callable, and settle its arguments."""
    return with_arguments(*find_callable(request), request)


def find_callable(request: Request) -> tuple[Callable[..., Any], str, dict[str, object]]:
    """Return the callable, its title, and its parameters. A class is built first, with those that it takes."""
    given, target = dict(request.parameters), request.target
    place, _, dotted = target.strip().rpartition(":") if isinstance(target, str) else ("", "", "")
    title = dotted or title_of(target)
    try:
        code = _imported(place) if isinstance(target, str) else target
        for name in filter(None, dotted.split(".")):
            if not hasattr(code, name):
                raise InputError(f"{place} has no {dotted}")
            needs_instance = inspect.isclass(code) and inspect.isfunction(inspect.getattr_static(code, name))
            code = getattr(_built(code, given) if needs_instance else code, name)
        code = _built(code, given) if inspect.isclass(code) else code
    except CallFailed as failure:
        raise InputError(f"loading it {failure}") from None
    if not callable(code):
        raise InputError(f"{title} is not a function, or a class whose instances can be called")
    return code, title, given


def _imported(place: str) -> object:
    """Import a file as Python would if it were run from its own folder, or as part of its package."""
    path, root = Path(place).resolve(), Path.cwd()
    if place.endswith(".py"):
        if not path.is_file():
            raise InputError(f"there is no file {place}")
        root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    sys.path[:0] = [str(root), str(Path.cwd())]
    with guarded(IMPORT_SECONDS, f"importing {place}"):
        if not place.endswith(".py"):
            return importlib.import_module(place)
        if root != path.parent and (name := ".".join(path.relative_to(root).with_suffix("").parts)):
            return importlib.import_module(name.removesuffix(".__init__"))
        spec: Any = importlib.util.spec_from_file_location(f"audited_{path.stem}", path)
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


def _built(kind: Any, given: dict[str, object]) -> object:
    """Make an instance, and remove from `given` the parameters that it took."""
    known = _declared(kind).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in known.values()) and kind.__init__ is not object.__init__
    later = _declared(getattr(kind, "forward", kind.__call__)).parameters
    settings = {name: given.pop(name) for name in list(given) if name in known or (takes_any and name not in later)}
    if (torch := sys.modules.get("torch")) and issubclass(kind, torch.nn.Module):
        with suppress(CallFailed), guarded(IMPORT_SECONDS, f"building {kind.__name__}"):
            return kind(**settings)
        # A module's weights must be a tensor, and the command line can give only a list.
        settings = {name: torch.tensor(x).float() if isinstance(x, list) else x for name, x in settings.items()}
    with guarded(IMPORT_SECONDS, f"building {kind.__name__}"):
        return kind(**settings)


def signature_of(code: Callable[..., Any]) -> inspect.Signature:
    """Return the names of the code's arguments. Those of a PyTorch module are its `forward`'s.

    A decorator may hide them behind *args. The two places are then called `first` and `second`.
    """
    for each in code, forward_of(code):
        signature = _declared(each)
        if not any(x.kind is x.VAR_POSITIONAL for x in list(signature.parameters.values())[:2]):
            return signature
    return inspect.signature(lambda first=None, second=None, /, **keywords: None)


def forward_of(code: Any) -> Any:
    """Return a PyTorch module's `forward`. Any other callable is returned as it is."""
    return code.forward if inspect.getattr_static(code, "forward", None) else code


def _declared(code: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(code)
    except (ValueError, LookupError):  # Some compiled functions have none, and a `__getattr__` may raise anything.
        return inspect.signature(lambda *arguments, **keywords: None)


def with_arguments(code: Callable[..., Any], title: str, given: dict[str, object], request: Request) -> LoadedFunction:
    """Decide which argument is the report and which the outcome, and require a value for every other."""
    signature = signature_of(code)
    named = [x for x in signature.parameters.values() if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)]
    names, kinds = [each.name for each in named], {each.kind for each in signature.parameters.values()}
    unknown = [name for name in (*given, request.report, request.outcome) if name not in (None, *names)]
    if unknown and inspect.Parameter.VAR_KEYWORD not in kinds:
        raise InputError(f"it has no argument {unknown[0]}")
    free = [name for name in names if name not in given]
    required = [each.name for each in named if each.default is each.empty and each.name in free]
    positional = [each.name for each in named if each.kind is not each.KEYWORD_ONLY and each.name in free]
    candidates = next((group for group in (required, positional) if len(group) >= 2), free)
    found = report_and_outcome(candidates, request.report, request.outcome)
    if not found and (len(candidates) != 2 or request.report or request.outcome):
        raise InputError(
            f"say which of its arguments ({', '.join(names)}) is which, with --report NAME and --outcome NAME, or "
            "write an adapter that takes just those two"
        )
    report, outcome = found or candidates
    if missing := [name for name in required if name not in (report, outcome)]:
        raise InputError(f"its argument {missing[0]} needs a value: give --param {missing[0]}=VALUE")
    return LoadedFunction(code, title, report, outcome, signature, given, are_names_clear=found is not None)


def _awaited(result: Any) -> object:
    import asyncio

    async def wait() -> tuple[object, SystemExit | None]:
        try:
            async with asyncio.timeout(2 * CALL_SECONDS):
                return await result, None
        except SystemExit as stop:  # This would end the loop.
            return None, stop

    try:
        if not _is_in_a_loop():
            value, stop = _event_loop(threading.get_ident()).run_until_complete(wait())
        else:
            value, stop = asyncio.run_coroutine_threadsafe(wait(), _event_loop(None)).result()
    except _OutOfTime:
        _event_loop.cache_clear()  # The code may be blocking that loop, so later audits get another.
        raise
    if stop:
        raise stop
    return value


@cache
def _event_loop(thread: int | None) -> "AbstractEventLoop":
    """One loop serves a thread's calls. A thread that runs a loop already, as in a notebook, needs another: None."""
    import asyncio

    loop = asyncio.new_event_loop()
    if thread is None:
        threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _is_in_a_loop() -> bool:
    import asyncio

    with suppress(RuntimeError):
        return asyncio.get_running_loop().is_running()
    return False


@contextmanager
def alarm_for_hangs() -> Iterator[None]:
    """Let `guarded` stop code that hangs. Only a main thread on a POSIX system has the alarm that this needs."""
    if not (hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()):
        yield
        return
    earlier, timer = signal.signal(signal.SIGALRM, _ring), signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        yield
    finally:
        signal.signal(signal.SIGALRM, earlier)
        signal.setitimer(signal.ITIMER_REAL, *timer)


def _ring(*_: object) -> NoReturn:
    raise _OutOfTime


@contextmanager
def guarded(seconds: int, activity: str) -> Iterator[None]:
    """Run the user's code. Whatever it raises becomes `CallFailed`, and a hang ends the audit."""
    has_alarm = hasattr(signal, "setitimer") and signal.getsignal(signal.SIGALRM) is _ring
    if has_alarm:
        signal.setitimer(signal.ITIMER_REAL, seconds, 1)  # It rings again, in case a bare `except` swallows it.
    end = time.monotonic() + seconds
    try:
        yield
        if has_alarm and time.monotonic() > end:  # The code caught the alarm, so what it returned is not its value.
            raise _OutOfTime
    except _OutOfTime as stop:
        raise InputError(f"{activity} did not finish in {seconds} seconds{_place_of(stop)}") from None
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # It may exit, or await a task that was cancelled.
        message = " ".join(str(error).split())[:_LONGEST_MESSAGE]
        raise CallFailed(f"raised {type(error).__name__}: {message}{_place_of(error)}") from None
    finally:
        if has_alarm:
            signal.setitimer(signal.ITIMER_REAL, 0)


def _place_of(error: BaseException) -> str:
    """Name the last line of the user's own file that the error passed through."""
    frames = [x for x in extract_tb(error.__traceback__) if x.filename != __file__ and "importlib" not in x.filename]
    theirs = [frame for frame in frames if not re.search(r"contextlib|asyncio[/\\]", frame.filename)]
    own = [frame for frame in theirs if frame.filename == theirs[0].filename]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
