"""Write a file whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..symbolic.errors import InputError


@contextmanager
def writing(path: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block ends without an exception.

    The destination is checked on entry, so enter before any long work. The temporary file has the same name,
    for writers that choose a format by suffix.
    """
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():
        yield path  # A device or a pipe, such as /dev/stdout, must not be replaced.
        return
    if any(same_file(path, source) for source in inputs):
        raise InputError(f"cannot write {path}: this command also uses that file. Choose another name")
    target = path.resolve()
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")
    with TemporaryDirectory(dir=target.parent, prefix=".propriety-") as folder:
        temporary = Path(folder, path.name)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)


def same_file(first: Path, second: Path) -> bool:
    """Whether two names lead to one file, which need not exist yet."""
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()
