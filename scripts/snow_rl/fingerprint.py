"""Digests of the code and libraries that a stage depends on. Imports no JAX."""

import ast
import functools
import importlib.metadata
from collections.abc import Iterable, Iterator
from pathlib import Path

from snow_rl.files import json_digest
from snow_rl.resources import PACKAGE

NUMERICAL_LIBRARIES = ("brax", "flax", "jax", "jaxlib", "mujoco", "mujoco-mjx", "numpy", "optax", "playground")


@functools.cache
def _version(library: str) -> str:
    return importlib.metadata.version(library)


def versions(libraries: Iterable[str]) -> dict[str, str]:
    return {library: _version(library) for library in libraries}


@functools.cache
def code_digest(module: str, without: tuple[str, ...] = ()) -> str:
    """Of a module and all of this package that it imports, blind to comments, docstrings and layout.

    Modules that start with a name in `without` are neither counted nor followed.
    """
    digests, pending = {}, [module]
    while pending:
        name = pending.pop()
        if name not in digests and not name.startswith(without) and (path := _source(name)):
            digests[name], imports = _parse(path)
            pending += imports
    return json_digest(digests)


def _source(module: str) -> Path | None:
    package, *parts = module.split(".")
    base = PACKAGE.joinpath(*parts)
    return (
        next(filter(Path.is_file, (base.with_suffix(".py"), base / "__init__.py")), None)
        if package == PACKAGE.name
        else None
    )


@functools.cache
def _parse(path: Path) -> tuple[str, list[str]]:
    tree = ast.parse(path.read_bytes())
    imports: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
        imports += _imported(node)
    return json_digest(ast.dump(tree)), imports


def _imported(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
