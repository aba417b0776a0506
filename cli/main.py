"""The `propriety` command: its subcommands, and the exit status of each kind of failure."""

import atexit
import gc
import io
import signal
import sys
import traceback
import warnings
from importlib import import_module
from typing import Annotated

import typer

from ..common.display import SPELL_OUT
from ..common.errors import FaultWarning, InputError, Undecided
from .audit import audit, check
from .bounds import bounds
from .experiments import attack, design, simulate
from .options import BAD_INPUT, CLOSED_PIPE, CRASH, TAKES_FORMULAS, UNDECIDED
from .run import run
from .theorems import theorems

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(import_module("..", __package__).__version__)
        raise typer.Exit


@app.callback()
def propriety(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Prove things about scoring rules, then run them."""


app.command(short_help="Prove a rule proper, or show the lie that pays.", context_settings=TAKES_FORMULAS)(audit)
app.command(short_help="Verify a certificate.")(check)
app.command(short_help="Aggregate a file of forecasts.")(run)
app.command(short_help="Tabulate certified constants and ratios.", context_settings=TAKES_FORMULAS)(bounds)
app.command(short_help="Write a learner's worst-case sequence.", context_settings=TAKES_FORMULAS)(attack)
app.command(short_help="Search for the rule with the best ratio.")(design)
app.command(short_help="Run synthetic experiments, or the paper's.")(simulate)
app.command(short_help="Machine-check the papers' theorems.")(theorems)


def _show_warning(message: Warning | str, category: type[Warning], *place: object) -> None:
    """Print a warning as one line. The place in our source that issued it means nothing to a user."""
    print(f"{'WARNING' if category is FaultWarning else 'warning'}: {message}", file=sys.stderr)


def main() -> None:
    """Run the command in `sys.argv`, and exit with the status for its result or its failure."""
    # Garbage is collected seldom, and not at the exit: searching sympy's and numba's objects takes most of a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Python would die at SIGTERM without removing its temporary files.
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=SPELL_OUT)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning  # type: ignore[assignment]
            # As an option, -h would be found inside the formula -alpha*p. And p*r is no pattern of file names.
            app(args=["--help" if each == "-h" else each for each in sys.argv[1:]], windows_expand_args=False)
    except SystemExit as stop:  # typer reports a closed pipe as 1, which here would mean "improper"
        sys.exit(CLOSED_PIPE if isinstance(stop.__context__, BrokenPipeError) else stop.code)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Undecided as obligation:
        print(f"undecided: {obligation}", file=sys.stderr)
        sys.exit(UNDECIDED)
    except Exception:  # Python would exit with 1, which here means "improper".
        traceback.print_exc()
        print("crash: this is Propriety's fault, and not a verdict. Please report the lines above.", file=sys.stderr)
        sys.exit(CRASH)
    finally:  # A program that calls this may go on to fork, and its children must still die at SIGTERM.
        signal.signal(signal.SIGTERM, earlier)
