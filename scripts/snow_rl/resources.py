"""Where things are: the user's files, and the shipped ones, inside a wheel or at the top of a checkout."""

from pathlib import Path

from snow_rl.errors import SnowError

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]


def user_path(given: str | Path) -> Path:
    """A path as typed, with a leading ~ resolved."""
    try:
        return Path(given).expanduser()
    except RuntimeError:
        raise SnowError(f"{given} starts in the home folder of a user who is not known here") from None
