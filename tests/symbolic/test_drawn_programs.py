"""Random programs are read as the formula that they really work out."""

from itertools import islice

import pytest
from drawn_programs import misreading, styles, trials
from propriety.symbolic.reading import library
from reading_reference import framework


@pytest.mark.parametrize("name", ["math", "numpy", "torch"])
def test_no_drawn_program_is_misread(name):
    framework(name)
    found = list(islice(trials([name], seed=0), 300))
    assert [(source, fault) for source, fault in found if fault] == []
    assert sum(fault == "" for _, fault in found) >= 10


def test_a_wrong_entry_in_the_table_would_show(tmp_path, monkeypatch):
    source, style = "import math as m\ndef f(p, y): return m.floor(p - y)", styles("math")[0]
    assert misreading(source, style, tmp_path) == ""
    monkeypatch.setitem(library.LIBRARY, "math.floor", library.LIBRARY["math.trunc"])
    assert "and not -1.0" in misreading(source, style, tmp_path)
