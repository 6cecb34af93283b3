"""Writing outputs: checked before the work, and whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jaxdx.errors import InputError


def check_outputs(paths: Iterable[str | Path | None], overwrite: bool, room: int = 2**20) -> None:
    """Stop before the work if its outputs could not be kept, with `room` bytes for them. Creates nothing."""
    for path in map(Path, filter(None, paths)):
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a device; name a file")
        if path.exists() and not overwrite:  # a slip of the hand could name a recording
            raise InputError(f"{path} exists; pass --overwrite, or choose another name")
        check_folder(path.parent, room)


def check_folder(folder: Path, room: int) -> None:
    """Stop unless `room` bytes can be written into `folder`, which need not exist yet."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"{folder}: cannot write into this folder ({error.strerror})") from error
    if (free := shutil.disk_usage(nearest).free) < room:
        raise InputError(
            f"{folder}: the disk is too full ({free / 1e6:,.0f} MB free, {room / 1e6:,.0f} needed)"
        )


@contextmanager
def atomic_write(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` once the block has succeeded."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        # The user knows the file by its final name, and a full disk names none.
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)
