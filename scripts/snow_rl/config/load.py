"""From YAML files and overrides to a checked Config."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from snow_rl.config.schema import Config
from snow_rl.errors import SnowError
from snow_rl.resources import ROOT

MAX_BYTES = 2**20
MAX_DEPTH = 16
MAX_VALUES = 250_000  # with aliases followed


def read_yaml(path: Path) -> Any:
    """Like yaml.safe_load, but a repeated key is an error instead of a silent loss."""
    if path.stat().st_size > MAX_BYTES:
        raise SnowError(f"{path} is larger than {MAX_BYTES} bytes, which is the limit")
    try:
        with path.open("rb") as file:
            _check_nodes(path, yaml.compose(file, yaml.SafeLoader))
        return yaml.safe_load(path.read_bytes())
    except (yaml.YAMLError, RecursionError) as error:
        raise SnowError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def _check_nodes(path: Path, root: yaml.Node | None) -> None:
    pending = [(root, 0)]
    for node, depth in pending:
        if depth > MAX_DEPTH or len(pending) > MAX_VALUES:
            raise SnowError(f"{path} is past the limit of {MAX_DEPTH} levels or {MAX_VALUES} values")
        if isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if str(key.value) in seen:
                    raise SnowError(f"{path}, line {key.start_mark.line + 1}: the key {key.value!r} is given twice")
                seen.add(str(key.value))
                pending.append((value, depth + 1))


def explain(error: ValidationError) -> str:
    problems = []
    for problem in error.errors():
        where = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "string_pattern_mismatch":
            message = "a name starts with a letter or digit, and holds only those and _ . -"
        if problem["type"] not in ("value_error", "missing"):
            message += f" (got {problem['input']!r:.80})"
        problems.append(f"{where}: {message}" if where else message)
    return "; ".join(problems)


def merged(base: Any, override: Any) -> Any:
    if isinstance(base, Mapping) and override is None:
        return base  # a section whose keys are all commented out
    if not (isinstance(base, Mapping) and isinstance(override, Mapping)):
        return override
    return dict(base) | {key: merged(base.get(key), value) for key, value in override.items()}


def load_config(files: Iterable[str | Path] = (), overrides: Mapping[str, Any] | None = None) -> Config:
    """The defaults, then each file, then the overrides, merged key by key."""
    settings: Any = {}
    for path in (ROOT / "config.yaml", *files):
        layer = read_yaml(Path(path).expanduser())
        if not isinstance(layer, Mapping | None):
            raise SnowError(f"{path} must hold `key: value` lines")
        settings = merged(settings, layer)
    try:
        return Config.model_validate(merged(settings, overrides))
    except ValidationError as error:
        raise SnowError(f"invalid config: {explain(error)}") from None
