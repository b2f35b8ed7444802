"""Put the workflow and the reference policies into the wheel. An editable install reads them from the checkout."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED = (
    "Snakefile",
    "config.yaml",
    "configs",
    "profiles",
    "rules",
    "results/reference/baseline",
    "results/reference/snow",
    "results/reference/blind",
)


class Bundle(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            build_data["force_include"] |= {name: f"snow_rl/bundled/{name}" for name in BUNDLED}
