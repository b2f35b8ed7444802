"""From YAML files and overrides to a checked Config."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from snow_rl.config.layers import merged, nested
from snow_rl.config.schema import Config
from snow_rl.config.values import explain
from snow_rl.errors import SnowError
from snow_rl.files import read_at_most
from snow_rl.resources import ROOT, user_path

MAX_BYTES = 2**20
MAX_DEPTH = 16
MAX_VALUES = 250_000  # with aliases followed


class AsTyped(yaml.SafeLoader):
    """Leaves the schema to say what is a number. YAML 1.1 would turn the name 2027_01_04 into 20270104."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def read_yaml(path: Path, loader: type[yaml.SafeLoader] = yaml.SafeLoader) -> Any:
    """Like yaml.safe_load, but a repeated key is an error instead of a silent loss."""
    return _parse(read_at_most(path, MAX_BYTES), str(path), loader)


def _parse(text: str | bytes, origin: str, loader: type[yaml.SafeLoader]) -> Any:
    try:
        _check_nodes(origin, yaml.compose(text, loader))
        return yaml.load(text, loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise SnowError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from None


def _check_nodes(origin: str, root: yaml.Node | None) -> None:
    pending = [(root, 0)]
    for node, depth in pending:
        if depth > MAX_DEPTH or len(pending) > MAX_VALUES:
            raise SnowError(f"{origin} is past the limit of {MAX_DEPTH} levels or {MAX_VALUES} values")
        if isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if str(key.value) in seen:
                    raise SnowError(f"{origin}, line {key.start_mark.line + 1}: the key {key.value!r} is given twice")
                seen.add(str(key.value))
                pending.append((value, depth + 1))


def read_layers(files: Iterable[str | Path]) -> dict[str, Any]:
    """The files, merged key by key in the order given."""
    settings: dict[str, Any] = {}
    for path in files:
        layer = read_yaml(user_path(path), AsTyped)
        if not isinstance(layer, Mapping | None):
            raise SnowError(f"{path} must hold `key: value` lines")
        settings = merged(settings, layer)
    return settings


def parse_overrides(entries: Iterable[str]) -> dict[str, Any]:
    """`--config`'s entries, such as `seeds=[0, 1]` or `finetune.ppo.steps=1e6`, merged in the order given."""
    settings: dict[str, Any] = {}
    for entry in entries:
        key, equals, text = entry.partition("=")
        if not (key and equals):
            raise SnowError(f"--config takes KEY=VALUE, not {entry!r:.80}; name targets before it")
        if key.count(".") > MAX_DEPTH:
            raise SnowError(f"--config {key:.80} is past the limit of {MAX_DEPTH} levels")
        settings = merged(settings, nested(key, _typed_value(key, text)))
    return settings


def _typed_value(key: str, text: str) -> Any:
    """Text stays whole, even a path such as `run #2` or `[old]/best` that YAML would cut short or refuse."""
    try:
        value = _parse(text, f"--config {key}", AsTyped)
    except SnowError:
        if text.startswith("{") or (text.startswith("[") and text.endswith("]")):
            raise
        return text
    return text if isinstance(value, str) and not text.startswith(("'", '"')) else value


def load_config(files: Iterable[str | Path] = (), overrides: Mapping[str, Any] | None = None) -> Config:
    """The defaults, then each file, then the overrides, merged key by key."""
    try:
        return Config.model_validate(merged(read_layers([ROOT / "config.yaml", *files]), overrides))
    except ValidationError as error:
        raise SnowError(f"invalid config: {explain(error)}") from None
