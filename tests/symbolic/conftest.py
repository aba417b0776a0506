import pytest
from reading_reference import framework


@pytest.fixture
def saved(tmp_path):
    """Save code that defines f, below the usual imports, and return its place."""

    def save(source):
        imports = "import bisect, functools, logging, math\nimport numpy as np\n"
        if "torch" in source:
            framework("torch")
            imports += "import torch\n"
        (tmp_path / "code.py").write_text(imports + source, "utf-8")
        return f"{tmp_path / 'code.py'}:f"

    return save
