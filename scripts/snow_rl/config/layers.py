"""Settings before they are checked: nested mappings, laid over one another."""

import re
from collections.abc import Mapping
from typing import Any

# Below these, a key may hold dots of its own: `my_terms.py:calm`, a terrain `1.5`, or a swept setting.
FREE_KEYS = re.compile(r"(sweep|more_seeds|.*?\brewards|.*?\bfinetune\.terrains)\.(.+)")


def merged(base: Any, override: Any) -> Any:
    if isinstance(base, Mapping) and override is None:
        return base  # a section whose keys are all commented out
    if not (isinstance(base, Mapping) and isinstance(override, Mapping)):
        return override
    return dict(base) | {key: merged(base.get(key), value) for key, value in override.items()}


def key_path(dotted: str) -> list[str]:
    if match := FREE_KEYS.fullmatch(dotted):
        return [*match[1].split("."), match[2]]
    return dotted.split(".")


def nested(dotted: str, value: Any) -> dict[str, Any]:
    """`a.b` and 1 give {a: {b: 1}}."""
    for key in reversed(key_path(dotted)):
        value = {key: value}
    return value


def picked(settings: Any, layer: Any) -> Any:
    """The part of `settings` that `layer` names."""
    if not (isinstance(settings, Mapping) and isinstance(layer, Mapping)):
        return settings
    return {key: picked(settings[key], value) for key, value in layer.items()}
