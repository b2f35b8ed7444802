"""The tested versions and the accepted ranges agree."""

import tomllib

from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager
from packaging.requirements import Requirement
from snow_rl.resources import ROOT


def test_every_dependency_has_a_range_and_a_tested_version_inside_it():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    ranges = {each.name: each.specifier for each in map(Requirement, project["dependencies"])}
    extras = ProjectMetadata(str(ROOT), PluginManager()).core.optional_dependencies
    assert set(extras) == {"cuda", "slurm", "tested"}
    pins = [Requirement(line) for line in extras["tested"]]
    assert {pin.name for pin in pins} == set(ranges)
    for pin in pins:
        (exact,) = pin.specifier
        assert exact.operator == "==" and exact.version in ranges[pin.name]
        assert {bound.operator for bound in ranges[pin.name]} == {">=", "<"}
