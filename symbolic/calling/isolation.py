"""Keep a user's code away from ours. Code that has to be imported runs in a process of its own."""

import io
import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from ...common.errors import InputError
from ..names import title_of
from .findings import Request
from .loading import CallFailed, alarm_for_hangs
from .trials import Unusable

T = TypeVar("T")
MOST_SECONDS = 300  # The whole process gets this long, in case it hangs where no alarm reaches it.
_OUTPUT_SHOWN = 400  # If the process dies, this many characters are shown from the end of its output.


def isolated(work: Callable[[Request], T], request: Request) -> T:
    """Do some work on the code that the request names. Both the work and its result must pickle."""
    try:
        return _in_a_child(work, request) if isinstance(request.target, str) else _guarded(work, request)
    except InputError as reason:
        name = request.target if isinstance(request.target, str) else title_of(request.target)
        raise InputError(f"cannot audit {name} by running it: {reason}") from None


@contextmanager
def silence() -> Iterator[None]:
    """Silence the code's warnings and prints, since the calls would repeat them thousands of times."""
    sink = io.StringIO()
    with redirect_stdout(sink), redirect_stderr(sink), warnings.catch_warnings(action="ignore"):
        yield


def _guarded(work: Callable[[Request], T], request: Request) -> T:
    with warnings.catch_warnings(action="ignore"), alarm_for_hangs():
        try:
            return work(request)
        except (CallFailed, Unusable) as failure:
            raise InputError(f"it {failure}") from None
        except OverflowError:
            raise InputError("its reports or its values are too large to work with in floats") from None


def _in_a_child(work: Callable[[Request], T], request: Request) -> T:
    """Work in a child process, which keeps the code's output, its global state and its crashes away from ours."""
    with TemporaryDirectory() as folder:
        asked, answered, output = (Path(folder, name) for name in ("request", "answer", "output"))
        try:
            asked.write_bytes(pickle.dumps((work, request)))
        except (pickle.PicklingError, AttributeError, TypeError):
            raise InputError("a parameter cannot be sent to its process. Give the function itself") from None
        program = f"import sys; from {__name__} import serve; serve(*sys.argv[1:])"
        with output.open("wb") as log:
            command = [sys.executable, "-P", "-c", program, str(asked), str(answered)]
            try:
                done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=MOST_SECONDS)
            except subprocess.TimeoutExpired:
                raise InputError(f"it did not finish in {MOST_SECONDS} seconds") from None
        if not answered.exists():
            last = " ".join(output.read_text("utf-8", "replace")[-_OUTPUT_SHOWN:].split())
            raise InputError(
                f"its process ended with status {done.returncode}" + (f", after writing: {last}" if last else "")
            )
        answer: T | Exception = pickle.loads(answered.read_bytes())
    if isinstance(answer, Exception):
        raise answer
    return answer


def serve(asked: str, answered: str) -> None:
    """Answer the request in the child process. It then exits at once, without waiting for the code's threads."""
    import os
    import traceback

    sys.dont_write_bytecode, sys.argv[1:] = True, []
    try:
        answer: object = _guarded(*pickle.loads(Path(asked).read_bytes()))
    except InputError as reason:
        answer = reason
    except Exception:  # The user's code is guarded, so this is a fault of ours.
        answer = RuntimeError(traceback.format_exc())
    Path(answered).write_bytes(pickle.dumps(answer))
    os._exit(0)
