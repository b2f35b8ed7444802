"""Digests of the code and libraries that a stage depends on. Imports no JAX."""

import ast
import functools
import importlib.metadata
import importlib.util
from collections.abc import Iterable, Iterator
from pathlib import Path

from snow_rl.errors import SnowError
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

    The modules and packages in `without` are neither counted nor followed.
    """
    return json_digest(_module_digests([module], without))


@functools.cache
def function_digest(path: Path, function: str, without: tuple[str, ...] = ()) -> str:
    """Of a function, what it uses in its file, and the modules behind that: ours, and the user's in this folder."""
    used = ast.Module(_used_by(function, _tree(path).body), [])
    return json_digest([ast.dump(used), _module_digests(_imports(used, ""), without, Path.cwd())])


def _module_digests(modules: Iterable[str], without: tuple[str, ...], users: Path | None = None) -> dict[str, str]:
    digests, pending = {}, list(modules)
    skipped = tuple(f"{name}." for name in without)
    while pending:
        name = pending.pop()
        if name not in digests and not f"{name}.".startswith(skipped) and (path := _source(name, users)):
            digests[name], imports = _parse(name, path)
            pending += imports
    return digests


def _source(module: str, users: Path | None) -> Path | None:
    root = PACKAGE.parent if module.split(".")[0] == PACKAGE.name else users
    if root is None:
        return None
    base = root.joinpath(*module.split("."))
    return next(filter(Path.is_file, (base / "__init__.py", base.with_suffix(".py"))), None)


@functools.cache
def _parse(module: str, path: Path) -> tuple[str, list[str]]:
    tree = _tree(path)
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    return json_digest(ast.dump(tree)), list(_imports(tree, package))


@functools.cache
def _tree(path: Path) -> ast.Module:
    try:
        tree = ast.parse(path.read_bytes(), path)
    except (SyntaxError, ValueError) as error:
        raise SnowError(f"{path} is not valid Python: {error}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    return tree


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    """Every name that may be a module, even inside a function."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            try:
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:  # Python will refuse it too
                continue
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _used_by(function: str, body: list[ast.stmt]) -> list[ast.stmt]:
    """A file's statements, less those that only define names which the function never reaches."""
    statements = [single for statement in body for single in _one_import_each(statement)]
    reached = {function}
    while True:
        used = [each for each in statements if (names := _only_defines(each)) is None or names & reached]
        mentioned = {node.id for each in used for node in ast.walk(each) if isinstance(node, ast.Name)}
        if mentioned <= reached:
            return used
        reached |= mentioned


def _one_import_each(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names]
    return [statement]


def _only_defines(statement: ast.stmt) -> set[str] | None:
    """The names that a statement defines, or None if it may do more than that."""
    match statement:
        case ast.FunctionDef(decorator_list=[]):
            return {statement.name}
        case ast.Import() | ast.ImportFrom() if statement.names[0].name != "*":
            return {(alias.asname or alias.name).split(".")[0] for alias in statement.names}
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return {name}
    return None
