"""Join the rules to the store.

Snakemake judges by names and times, and results must follow content. So a rule's output is only a receipt. While
Snakemake builds its graph, `result` evaluates the rule's own inputs and params, looks their digest up in the store,
and writes or removes the receipt to match. Snakemake then runs exactly the jobs that have none.
"""

import os
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pydantic_core import to_jsonable_python

from snow_rl.files import json_digest
from snow_rl.workflow import claims, publish, store
from snow_rl.workflow.definition import Order

RECEIPTS = Path(".snakemake/snow_rl/jobs")
LONG_AGO = (1, 1)  # every receipt gets this time, so that none is newer than another


class Graph:
    def __init__(self, workflow: Any, experiment: str) -> None:
        self.workflow, self.experiment = workflow, experiment
        self.orders: dict[str, Order] = {}  # by receipt
        self.finished: dict[str, store.Receipt] = {}
        self._receipts: dict[tuple[Any, ...], str] = {}  # by rule and wildcards
        self._by_digest: dict[str, str] = {}

    def result(self, stage: str, **wildcards: object) -> str:
        """The receipt of a rule's job."""
        named = {name: str(value) for name, value in wildcards.items()}
        key = stage, *sorted(named.items())
        if key not in self._receipts:
            self._receipts[key] = self._plan(self.workflow.get_rule(stage), named)
        return self._receipts[key]

    def published(self, artifact: str, source: str) -> str:
        """The receipt for copying the result behind `source` to results/<experiment>/<artifact>."""
        digest = json_digest([self.experiment, source])[: store.DIGEST_LENGTH]
        path = _output(self.workflow.get_rule("publish"), artifact=artifact, digest=digest)
        receipt = self.finished.get(source)
        folder = store.RESULTS / self.experiment / artifact
        is_current = receipt and publish.shows(folder, receipt)
        _settle(Path(path), receipt if is_current else None)
        if not is_current:  # or Snakemake would be content with a target that merely exists
            self.workflow.dag.forcefiles.add(str(folder))
        return path

    def unmet(self, rule: str) -> str:
        """The output of a rule without wildcards, which is to run whatever it did before."""
        path = _output(self.workflow.get_rule(rule))
        _settle(Path(path), None)
        return path

    def send_orders(self) -> None:
        """Only a real run does this, so that a dry run with other options cannot disturb it."""
        for path, order in self.orders.items():
            order.write(Path(path))
        for receipt in self.finished.values():
            claims.add(self.experiment, Path(receipt.folder))

    def _plan(self, rule: Any, wildcards: dict[str, str]) -> str:
        inputs, params = (_evaluated(items, wildcards) for items in (rule.input, rule.params))
        sources = [name for name, value in params.items() if isinstance(value, Path)]
        for name in sources:
            publish.refuse_own_output(params[name], store.RESULTS / self.experiment)
        asked = self.workflow.dag_settings
        forced = asked.forceall or rule.name in asked.forcerun
        order = Order(rule.name, wildcards, to_jsonable_python(params), sources, inputs, self.experiment, forced)
        outline = order.outline()
        digest = json_digest([outline, inputs, self.experiment])[: store.DIGEST_LENGTH]
        if digest not in self._by_digest:  # two arms may share a job
            path = self._by_digest[digest] = _output(rule, **wildcards, digest=digest)
            self.orders[path] = order
            if receipt := self._look_up(order, outline):
                self.finished[path] = receipt
            _settle(Path(path), receipt)
        return self._by_digest[digest]

    def _look_up(self, order: Order, outline: dict[str, Any]) -> store.Receipt | None:
        try:
            contents = order.input_contents(self.finished.__getitem__)
        except KeyError:  # an input has yet to be made
            return None
        folder = store.folder_for(outline | {"inputs": contents})
        if not (problem := store.damage(folder)):
            return store.Receipt.of(store.read_record(folder))
        if folder.exists():
            print(f"{folder} is damaged: {problem}", file=sys.stderr)
        if not (copy := store.whole_copy(folder)):
            return None
        if not self.workflow.dryrun:
            with store.lock(folder):
                store.restore(copy, folder)
        return store.Receipt.of(store.read_record(copy))


def _output(rule: Any, **wildcards: str) -> str:
    return str(rule.output[0].apply_wildcards(wildcards))


def _evaluated(items: Any, wildcards: dict[str, str]) -> dict[str, Any]:
    """A rule's named inputs or params, each of which is a value or a function of the wildcards."""
    return {name: item(SimpleNamespace(**wildcards)) if callable(item) else item for name, item in items.items()}


def _settle(path: Path, receipt: store.Receipt | None) -> None:
    if receipt:
        receipt.write(path)
        os.utime(path, LONG_AGO)
    else:
        path.unlink(missing_ok=True)
