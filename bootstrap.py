"""Set Propriety up in `.venv`, and run it there. This needs only Python 3.11.

python3 bootstrap.py audit spherical    any `propriety` command
python3 bootstrap.py test               the tests; further arguments go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = Path(os.environ.get("PROPRIETY_VENV", ROOT / ".venv"))
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def install(target: str) -> None:
    """Install once, and again whenever the dependencies may have changed."""
    project = (ROOT / "pyproject.toml").read_bytes()
    receipt = ENVIRONMENT / f"installed {target}"
    if receipt.exists() and receipt.read_bytes() == project and (ROOT / ".editable").exists():
        return
    print(f"Installing into {ENVIRONMENT}, which takes a minute or two the first time.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True)
    pip = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", target]
    if status := subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
        sys.exit(status)
    receipt.write_bytes(project)


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["test"]:
        install(".[test]")
        return subprocess.call([PROGRAMS / "pytest", "-q", "-n", "auto", "--maxprocesses=4", *arguments[1:]], cwd=ROOT)
    install(".")
    return subprocess.call([PROGRAMS / "propriety", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
