"""What PROGRAM means: a path, or the name of a built-in submission."""

from pathlib import Path

from surfcast.api.locate import PathLike
from surfcast.errors import InputError


def require_program(program: PathLike) -> None:
    """Refuse a program that does not exist, before any archive is opened or built."""
    if not Path(program).exists():
        raise InputError(f"There is no program at {program}.")


def program_path(program: PathLike, db: Path) -> Path:
    """The submission's folder or file."""
    return Path(program)
