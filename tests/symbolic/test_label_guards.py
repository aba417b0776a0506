"""Code over K outcomes may refuse a label only if that is no class, at any K."""

import pytest
from propriety import InputError, Rule


def read(tmp_path, guard):
    path = tmp_path / "rule.py"
    body = f"    if {guard}:\n        raise ValueError\n    return -np.log(p[label])\n"
    path.write_text(f"import numpy as np\ndef f(p, label):\n{body}")
    return Rule.of(f"{path}:f", "loss", outcomes="any")


@pytest.mark.parametrize(
    "guard",
    ["label < 0", "label >= len(p)", "not 0 <= label < len(p)", "label == -100", "label > len(p) - 1 or len(p) < 2"],
)
def test_a_guard_that_refuses_no_class_is_accepted(tmp_path, guard):
    assert read(tmp_path, guard).formula == "-log(p[y])"


@pytest.mark.parametrize(
    "guard",
    [
        "label <= 0",
        "label >= len(p) - 1",
        "label > 200",
        "label == 255",
        "label == 5 and len(p) == 7",
        "label**2 > 1e6",
    ],
)
def test_a_guard_that_refuses_some_class_is_not(tmp_path, guard):
    with pytest.raises(InputError, match="raises an exception"):
        read(tmp_path, guard)
