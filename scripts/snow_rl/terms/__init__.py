"""Reward terms: each public function in this folder is one, and so is `my_file.py:function`. Imports no JAX.

A term takes a `snow_rl.robot.step.Step` and returns a scalar.
"""

import ast
import functools
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snow_rl.config.values import unknown
from snow_rl.errors import SnowError
from snow_rl.resources import user_path


def _functions(path: Path) -> list[str]:
    """Read, not run: a dry run must not wait for the JAX that the file imports."""
    try:
        tree = ast.parse(path.read_bytes(), path)
    except OSError as error:
        raise SnowError(f"cannot read the reward terms in {path}: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        raise SnowError(f"{path} is not valid Python: {error}") from None
    return [node.name for node in tree.body if isinstance(node, ast.FunctionDef) and not node.name.startswith("_")]


@functools.cache
def built_in() -> dict[str, Path]:
    """Each shipped term's file."""
    return {name: path for path in sorted(Path(__file__).parent.glob("[!_]*.py")) for name in _functions(path)}


def source(term: str) -> tuple[Path, str]:
    """The file that defines a term, and the function's name there."""
    file, _, function = term.rpartition(":")
    if not file:
        if term not in built_in():
            raise SnowError(unknown("reward term", term, built_in()))
        return built_in()[term], term
    path = user_path(file)
    if function not in (functions := _functions(path)):
        raise SnowError(f"{path}: {unknown('function', function, functions)}")
    return path, function


def load(term: str) -> Callable[[Any], Any]:
    path, function = source(term)
    try:
        return runpy.run_path(str(path))[function]
    except Exception as error:  # a user's own file may raise anything
        raise SnowError(f"{path} failed to load: {error}") from error
