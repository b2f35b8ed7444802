"""manifest.json: what a checkpoint holds, where it came from, and proof that it is whole."""

import hashlib
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np

from snow_rl import fingerprint
from snow_rl.checkpoint.model import Checkpoint
from snow_rl.errors import SnowError
from snow_rl.files import file_digests, json_digest, write_json
from snow_rl.hardware import describe_hardware

NAME = "manifest.json"
FORMAT_VERSION = 1
TEXT_FILES = (".json", ".txt", "_METADATA")  # which mean the same with either line ending


def weights_digest(checkpoint: Checkpoint) -> str:
    """Names what the networks compute, whichever files or format it was read from."""
    normaliser = checkpoint.normaliser
    tree = normaliser.mean, normaliser.std, checkpoint.policy, checkpoint.value
    digest = hashlib.sha256(checkpoint.architecture.model_dump_json().encode())
    for path, leaf in jax.tree.leaves_with_path(tree):
        names = jax.tree_util.keystr(path, simple=True, separator="/")
        digest.update(f"{names}{leaf.shape}".encode() + np.asarray(leaf, "<f4").tobytes())
    return digest.hexdigest()


def write(folder: Path, checkpoint: Checkpoint) -> None:
    manifest = (checkpoint.manifest or {}) | {
        "format_version": FORMAT_VERSION,
        "weights_digest": weights_digest(checkpoint),
        "files": file_digests(folder),
        "versions": fingerprint.versions(("snow-rl", *fingerprint.NUMERICAL_LIBRARIES)),
        "hardware": describe_hardware(),
    }
    manifest = json.loads(json.dumps(manifest))
    write_json(folder / NAME, manifest | {"manifest_digest": json_digest(manifest)})


def is_in(folder: Path) -> bool:
    """Other programs write files of this name too."""
    return (folder / NAME).is_file() and b"weights_digest" in (folder / NAME).read_bytes()


def read(folder: Path) -> dict[str, Any]:
    if not (folder / NAME).is_file():
        raise SnowError(f"{folder} is incomplete: {NAME} is missing")
    try:
        manifest = json.loads((folder / NAME).read_bytes())
        intact = manifest.pop("manifest_digest") == json_digest(manifest)
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        intact = False
    if not intact:
        raise SnowError(f"{folder} is damaged: {NAME} does not match its own digest")
    if manifest["format_version"] > FORMAT_VERSION:
        raise SnowError(f"{folder} has format version {manifest['format_version']}; upgrade snow-rl to open it")
    return manifest


def read_checked(folder: Path) -> dict[str, Any]:
    """The manifest, once it and every file that it lists have proved intact."""
    manifest, found = read(folder), file_digests(folder)
    for name, digest in manifest["files"].items():
        if name not in found:
            raise SnowError(f"{folder} is incomplete: {name} is missing")
        if found[name] == digest:
            continue
        content = (folder / name).read_bytes()
        if name.endswith(TEXT_FILES) and hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest() == digest:
            continue
        cause = ""
        if b"\n" in content and content.count(b"\n") == content.count(b"\r\n"):
            cause = "; if git's core.autocrlf converted it, mark the folder's files `-text` in .gitattributes"
        raise SnowError(f"{folder} is damaged: {name} does not match its digest{cause}")
    return manifest
