"""The readable paths under results/<experiment>/, which are copies of stored jobs.

The rules call `python -m snow_rl.workflow.publish copy RECEIPT FOLDER` and `… withdraw FOLDER...`.
"""

import contextlib
import re
import sys
from collections.abc import Collection
from pathlib import Path

from snow_rl.errors import SnowError
from snow_rl.workflow import store

NUMBER = r"(?:0|[1-9]\d{0,8}|[12]\d{9})"
OF_A_REPLICATE = rf"pretrained|baseline|expanded|verification|(?:finetuned|onnx)/[\w.-]+/seed{NUMBER}"
PATTERN = rf"(?:replicate[1-9]\d?/)?(?:{OF_A_REPLICATE})|tables|figures|video|mechanics|trained/seed{NUMBER}"


def artifact_of(folder: Path) -> str:
    return "/".join(folder.relative_to(store.RESULTS).parts[1:])


def shows(folder: Path, receipt: store.Receipt) -> bool:
    return not store.damage(folder) and store.Receipt.of(store.read_record(folder)) == receipt


def left_over(experiment: Path, wanted: Collection[str]) -> list[str]:
    """Published folders that the config no longer asks for. A user's renamed copy of one is not among them."""
    found = {artifact_of(folder): folder for folder in store.copies() if folder.is_relative_to(experiment)}
    return [
        str(folder)
        for artifact, folder in found.items()
        if artifact not in wanted
        and re.fullmatch(PATTERN, artifact)
        and store.read_record(folder).get("published_as", artifact) == artifact
    ]


def refuse_own_output(source: Path, experiment: Path) -> None:
    """A run that read its own output would replace its source, and then never settle."""
    for path in (source.resolve(), *source.resolve().parents):
        if path.is_relative_to(experiment.resolve()):
            artifact = path.relative_to(experiment.resolve()).as_posix()
            if re.fullmatch(PATTERN, artifact):
                raise SnowError(
                    f"{source} is an output of this experiment, so it cannot also be an input; "
                    "name another experiment, or copy it elsewhere"
                )


def copy(receipt: str, destination: str) -> None:
    source, folder = Path(store.Receipt.read(receipt).folder), Path(destination)
    if problem := store.damage(source):
        raise SnowError(f"{source} is damaged: {problem}; run again to rebuild it")
    store.copy(source, folder, store.read_record(source) | {"published_as": artifact_of(folder)})


def withdraw(*folders: str) -> None:
    for folder in map(Path, folders):
        store.withdraw(folder)
        with contextlib.suppress(OSError):
            for parent in folder.parents[:-3]:  # up to the experiment's own
                parent.rmdir()
        print(f"{folder} is no longer part of the experiment, and was withdrawn", file=sys.stderr)


def main(action: str, *arguments: str) -> None:
    try:
        copy(*arguments) if action == "copy" else withdraw(*arguments)
    except (SnowError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
