"""The output folder, which may hold the user's files too. Only what was drawn there, unedited, is replaced."""

import base64
import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from snow_rl.errors import SnowError
from snow_rl.files import file_digests, write_json

RECORD = ".snow-rl-figures.json"  # the digest of each file that was drawn


def refuse_strangers(output: Path, names: Iterable[str]) -> set[str]:
    """Returns the names of our own files, if none of `names` is another's."""
    if not os.path.lexists(output):
        return set()
    if not output.is_dir():
        raise SnowError(f"{output} is not a folder")
    files = {path.name: path for path in output.iterdir() if path.is_file() and not path.is_symlink()}
    own = _recorded(files) if RECORD in files else _shown_in_report(files)
    for name in names:
        if name not in own and os.path.lexists(output / name):
            raise SnowError(
                f"{output / name} was not drawn by snow-rl, or was edited since; move it, or name another folder"
            )
    return own


def replace_own(output: Path, draft: Path) -> None:
    """Put the files of `draft` in the place of our old ones. A failure undoes every step."""
    digests = file_digests(draft)
    write_json(draft / RECORD, digests)
    # The record leaves last and comes first, so that even a killed command leaves no file of ours unaccounted for.
    new = [RECORD, *digests]
    old = sorted(refuse_strangers(output, new), key=lambda name: (name in (RECORD, "report.html"), name))
    with contextlib.ExitStack() as undo:
        for parent in reversed([output, *output.parents]):
            if not parent.exists():
                parent.mkdir()
                undo.callback(parent.rmdir)
        scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=output))  # where a rename reaches `output`
        undo.callback(shutil.rmtree, scratch)
        shutil.copytree(draft, scratch / "new")
        moves = [(output / name, scratch / name) for name in old]
        moves += [(scratch / "new" / name, output / name) for name in new]
        for source, destination in moves:
            source.rename(destination)
            undo.callback(destination.rename, source)
        undo.pop_all()
    shutil.rmtree(scratch)


def _recorded(files: dict[str, Path]) -> set[str]:
    try:
        digests = TypeAdapter(dict[str, str]).validate_json(files[RECORD].read_bytes())
    except ValidationError:
        raise SnowError(f"{files[RECORD]}, the list of what was drawn here, is damaged; name another folder") from None
    return {RECORD} | {name for name in files if name in digests and file_digests(files[name])["."] == digests[name]}


def _shown_in_report(files: dict[str, Path]) -> set[str]:
    """Version 0.1 kept no record, but its report holds each image and each cell of the table."""
    page = files["report.html"].read_bytes() if "report.html" in files else b""
    if not re.match(rb"<!doctype html>.{,200}<title>snow-rl report</title>", page, re.DOTALL):
        return set()
    own = {"report.html"}
    for stem, image in re.findall(rb'<img alt="(\w+)" src="data:image/png;base64,([^"]*)">', page):
        png, pdf = f"{stem.decode()}.png", f"{stem.decode()}.pdf"
        if png in files and base64.b64encode(files[png].read_bytes()) == image:
            own.add(png)
        if pdf in files and _is_undated_matplotlib(files[pdf].read_bytes()):
            own.add(pdf)
    cells = re.findall(rb"<td>(\d+ / \d+)</td>", page)
    rows = page.count(b"<tr>")
    for name, lines in {"table.md": rows + 1, "table.tex": rows + 5}.items():
        text = files[name].read_bytes() if name in files else b""
        if len(text.splitlines()) == lines and re.findall(rb"\d+ / \d+", text) == cells:
            own.add(name)
    text = files["table.csv"].read_bytes() if "table.csv" in files else b""
    header = rb"policy,terrain,seeds,episodes,interval_over,progress,[a-z_,]*upright_high(,smoke)?\r?\n"
    if re.match(header, text) and len(text.splitlines()) == len(cells) + 1:
        own.add("table.csv")
    return own & files.keys()


def _is_undated_matplotlib(pdf: bytes) -> bool:
    """Matplotlib dates a file unless it is told not to, and an editor signs what it saves."""
    return b"/Producer (Matplotlib pdf backend" in pdf and b"/CreationDate" not in pdf and pdf.count(b"%%EOF") == 1
