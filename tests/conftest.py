import json
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from propriety.cli.main import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def propriety_command(tmp_path, monkeypatch, capsys):
    """Run the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["propriety", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return Done(stop.value.code, *capsys.readouterr())

    return command


@pytest.fixture
def day(propriety_command):
    """Run on one file, whose lines are typed with " / " between them."""

    def run(text, *options):
        Path("in.csv").write_text(text.replace(" / ", "\n") + "\n")
        return propriety_command("run", "in.csv", "--outcome", "y", "--json", *options)

    return run
