"""Time `propriety run` as a whole process: on a large CSV against reading it, and on a small one against the imports.

Run `python benchmarks/files.py` on an idle machine. It prints the tables in the performance page.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

REPEATS = 5
EXPERTS = 10
EXAMPLE = Path(__file__).parents[1] / "examples" / "forecasts.csv"
COMMAND = Path(sys.executable).with_name("propriety")

# These run as processes of their own, so that this one stays small: a child's peak memory starts from its parent's.
WRITE = """
import sys, numpy, polars
path, rows, experts, places = sys.argv[1], *map(int, sys.argv[2:])
chance = numpy.random.default_rng(0)
columns = {f"expert {i}": chance.random(rows).round(places) for i in range(experts)}
polars.DataFrame(columns | {"outcome": chance.integers(0, 2, rows)}).write_csv(path)
"""
READ = "import sys, polars; polars.read_csv(sys.argv[1])"
# The first large run imports numba and compiles. The second does the same work without that.
COMPILE = """
import gc, sys, time, numpy, propriety
gc.set_threshold(100_000)  # as the command does
forecasts, outcomes = numpy.full((10**6, int(sys.argv[1])), 0.5), numpy.ones(10**6)
propriety.run(forecasts[:2], outcomes[:2])
times = [time.perf_counter()]
for _ in range(2):
    propriety.run(forecasts, outcomes)
    times.append(time.perf_counter())
print((times[1] - times[0]) - (times[2] - times[1]))
"""


def python(code: str, *arguments: object) -> list[str]:
    return [sys.executable, "-c", code, *map(str, arguments)]


def run(path: Path) -> list[str]:
    return [str(COMMAND), "run", str(path), "--outcome", "outcome"]


def once(command: list[str]) -> tuple[float, float]:
    """Seconds on the clock, and peak memory in MB."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - start, usage.ru_maxrss / (10**6 if sys.platform == "darwin" else 10**3)


def compilation() -> tuple[float, float]:
    return float(subprocess.check_output(python(COMPILE, EXPERTS))), 0


def best(*measures: Callable[[], tuple[float, float]], repeats: int = REPEATS) -> list[tuple[float, float]]:
    """The fastest result of each. They take turns, so that a busy spell affects them alike."""
    turns = [[measure() for measure in measures] for _ in range(repeats)]
    return [min(results) for results in zip(*turns, strict=True)]


def main() -> None:
    (imports, _), (small, _) = best(partial(once, python("import sympy, z3")), partial(once, run(EXAMPLE)))
    print(f"200 rows: {small:.2f} s, which is {small / imports:.1f}× the {imports:.2f} s of `import sympy, z3`.\n")
    print("| Rows | Decimals | File | polars alone | Compilation | `run` | Ratio | Peak memory |")
    print("|---|---|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        path = Path(folder, "forecasts.csv")
        measures = partial(once, python(READ, path)), compilation, partial(once, run(path))
        for rows, places, repeats in (10**6, 17, REPEATS), (10**6, 4, REPEATS), (10**7, 4, 2):
            subprocess.run(python(WRITE, path, rows, EXPERTS, places), check=True)
            (reading, _), (compiling, _), (whole, memory) = best(*measures, repeats=repeats)
            times = f"{reading:.2f} s | {compiling:.2f} s | {whole:.2f} s | {(whole - compiling) / reading:.1f}×"
            size = f"{rows:,} | {places} | {path.stat().st_size / 10**6:,.0f} MB"
            print(f"| {size} | {times} | {memory:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
