"""Stands in for every stage, so that the workflow around them can be tested in seconds.

Files in the working folder steer it: `hold-STAGE` keeps a job waiting, `fail-STAGE` fails it, and the text of
`luck-STAGE` goes into its result, as the rounding of another machine would.
"""

import json
import os
import time
from pathlib import Path

from snow_rl.errors import SnowError
from snow_rl.files import file_digests, json_digest

WRITE_CHECKPOINTS = ("train_baseline", "adapt_baseline", "import_baseline", "import_start", "expand", "finetune")


def choose_backend(backend, device):
    return "native"


def run(context):
    stage = context.definition["stage"]
    with Path("ran.log").open("a") as log:
        log.write(f"{stage} {os.getpid()}\n")
    while Path(f"hold-{stage}").exists():
        time.sleep(0.05)
    if Path(f"fail-{stage}").exists():
        raise SnowError(f"{stage} was told to fail")
    luck = Path(f"luck-{stage}").read_text() if Path(f"luck-{stage}").exists() else ""
    result = json_digest([stage, context.definition["settings"], context.definition["inputs"], luck])
    context.output.mkdir()
    (context.output / "result.txt").write_text(result)
    (context.output / "settings.json").write_text(json.dumps(context.definition["settings"]))
    if stage == "evaluate":
        for terrain in context.settings["terrains"]:
            assert file_digests(context.part({"case": terrain}, lambda draft: (draft / "rows.csv").write_text(result)))
    if stage == "figures":
        (context.output / "table.md").write_text("| the table |")
    if stage in WRITE_CHECKPOINTS:
        (context.output / "d").mkdir()
        (context.output / "d" / os.urandom(4).hex()).write_text(f"{result} {time.time()}")  # as orbax does
        return result
    return None
