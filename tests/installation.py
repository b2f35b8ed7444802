"""snow-rl installed from its wheel, outside the checkout, in a folder with an awkward name."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
import zipfile
from collections import Counter
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder
from snow_rl.resources import ROOT


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


class Installation:
    def __init__(self, folder):
        self.folder, self.package, self.work = folder, folder / "site/snow_rl", folder / "snow [v2] é"
        self.results, self.store = self.work / "results/smoke", self.work / "results/_store"
        search_path = os.pathsep.join(filter(None, [str(self.package.parent), os.environ.get("PYTHONPATH")]))
        self.environment = os.environ | {"PYTHONPATH": search_path, "MUJOCO_GL": "disable"}  # so no video
        self.python = [sys.executable]

    @classmethod
    def build(cls, folder):
        installed = cls(folder)
        (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(installed.package.parent)
        Path(wheel).unlink()
        installed.work.mkdir()
        return installed

    def copied_to(self, folder):
        shutil.copytree(self.folder, folder)
        return Installation(folder)

    def fake_the_stages(self):
        """Each module keeps its code, unreachable, so that its digest covers what the real one's does."""
        shutil.copy(Path(__file__).with_name("fake_stages.py"), self.package.parent)
        fakes = {path: "run" for path in self.package.glob("stages/*.py") if "\ndef run(" in path.read_text()}
        for path, name in (fakes | {self.package / "physics/__init__.py": "choose_backend"}).items():
            path.write_text(f"if False:\n{textwrap.indent(path.read_text(), '    ')}\nfrom fake_stages import {name}\n")
        return self

    def spawn(self, *arguments):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*self.python, "-m", *arguments], cwd=self.work, env=self.environment, **output)

    def call(self, *arguments, succeeds=True):
        process = self.spawn(*arguments)
        printed = process.communicate()[0]
        assert (process.returncode == 0) == succeeds and "Traceback" not in printed, printed
        return printed

    def command(self, *arguments, config="configs/smoke.yaml"):
        return "snow_rl", "run", "--configfile", config, "--cores", "2", *arguments

    def run(self, *arguments, succeeds=True, **options):
        return self.call(*self.command(*arguments, **options), succeeds=succeeds)

    def planned(self, *arguments):
        rules = Counter(re.findall(r"^(?:local)?rule (\w+):", self.run("-n", *arguments), re.MULTILINE))
        return {rule: count for rule, count in rules.items() if rule not in ("all", "target")}

    def stages(self, *arguments):
        return set(self.planned(*arguments)) - {"publish"}

    def started(self):
        """The stage and process of each fake job since the last call of `ran`."""
        log = self.work / "ran.log"
        return [line.split() for line in log.read_text().splitlines()] if log.exists() else []

    def ran(self, *arguments, **options):
        """The fake stages that a run really executes."""
        (self.work / "ran.log").unlink(missing_ok=True)
        self.printed = self.run(*arguments, **options)
        return Counter(stage for stage, _ in self.started())

    def edit(self, name, text):
        with (self.package / name).open("a") as file:
            file.write(f"\n{text}\n")

    def record(self, artifact):
        return json.loads((self.results / artifact / "job.json").read_text())

    def stored(self, artifact):
        return self.work / self.record(artifact)["folder"]
