"""Fuzz the parser, the Python reader, the audit and the certificate reader, each case under a cap on time and memory.

`python tests/fuzz.py SECONDS [SEED]` prints every input that crashed or passed a cap. pytest does not collect it.
"""

import json
import os
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from propriety import InputError, Rejected, Rule, audit, check
from propriety.symbolic.functions import ARITY
from propriety.symbolic.reading.library import LIBRARY
from rule_reference import CASES
from symbolic.test_reading import BATCHES

SECONDS, BYTES = 30, 2**31
CODE = ["{}", "None", "'a'", "[]", "({}, {})", "{{{}: {}}}", "{}[{}]", "{}({})", "9**9**9", "{}**999**{}", "1e999", "f"]
CODE += ["range(999)", "len({})", "{}.shape", "(lambda: {})", "zip({}, {})", "[{} for p in {}]", "{} % {}", "super()"]
NAMES = [path.replace("numpy", "np").removeprefix("builtins.") for path in LIBRARY if not path.startswith("jax")]
CODE += [f"{name}({arguments})" for name in NAMES for arguments in ("{}", "{}, {}")][::9]
PIECES = [*"pr()+-*/^,<>.0129", "==", "oo", "1e-99", "9999", "True", "Piecewise((", *[f"{name}(" for name in ARITY]]


def spliced(text, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(text) + 1)
        text = text[:start] + chance.choice(["", *PIECES]) + text[start + chance.randint(0, 2) :]
    return text


def shuffled(chance):
    """A real program, with a few of its words replaced by others, or with expressions put in their place."""
    words = re.findall(r"\w+|\W", "import numpy as np\nimport torch\n" + chance.choice(BATCHES))
    for _ in range(chance.randint(1, 3)):
        place = chance.choice([i for i, word in enumerate(words) if word[0].isalnum() and i > 10])
        words[place] = chance.choice(CODE).format(*chance.choices([words[place], "ps", "r", "p", "9"], k=2))
    return "".join(words)


def grown(chance, depth):
    if depth == 0:
        return chance.choice(["p", "r", "(p - r)", "Abs(p - r)", "(1 - p)", "2", "1/3", "1e-30", "999"])
    name = chance.choice([*ARITY, *"+-*/^" * 4])
    parts = [grown(chance, chance.randrange(depth)) for _ in range(ARITY.get(name, (2,))[0] + (name in "MinMax"))]
    return f"{name}({', '.join(parts)})" if name in ARITY else f"({name.join(parts)})"


def survives(work):
    if os.fork() == 0:
        resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
        signal.alarm(SECONDS)
        try:
            work()
        except (InputError, Rejected):
            pass
        except BaseException:
            traceback.print_exc(limit=-3)
            os._exit(1)
        os._exit(0)
    return os.wait()[1] == 0


def try_formula(formula):
    found = audit(formula, "loss")
    try:
        str(found), check(found.certificate())
    except (InputError, Rejected) as error:
        raise AssertionError("an audit of a valid rule must print and check") from error


def try_code(source):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "code.py")).write_text(source, "utf-8")
        Rule.of(f"{path}:f", report="ps", outcome="r", scale=1)


def try_certificate(text):
    try:
        data = json.loads(text)
    except ValueError:
        return
    check(data if isinstance(data, dict) else {})


def main(seconds, seed=0):
    chance, tally, end = random.Random(seed), Counter(), time.monotonic() + seconds
    certificates = [json.dumps(audit(rule).certificate()) for rule in ("spherical", "ln2", "absolute", "winkler")]
    while time.monotonic() < end:
        inputs = [
            (try_formula, spliced(chance.choice(CASES)["rule"], chance)),
            (try_formula, grown(chance, 4)),
            *[(try_code, shuffled(chance)) for _ in range(20)],
            *[(try_certificate, spliced(chance.choice(certificates), chance)) for _ in range(2)],
        ]
        for attempt, text in inputs:
            passed = survives(lambda: attempt(text))  # noqa: B023
            tally[attempt.__name__, "passed" if passed else "FAILED"] += 1
            if not passed:
                print("FAILED:", text, flush=True)
    print(dict(tally))
    return any(result == "FAILED" for _, result in tally)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
