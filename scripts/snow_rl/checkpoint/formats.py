"""Tell a policy's format from its first bytes, and refuse those that can run code. Imports no JAX."""

import shlex
import zipfile
from pathlib import Path
from typing import Literal

from snow_rl.errors import SnowError

Format = Literal["orbax", "onnx", "msgpack", "safetensors"]
MAX_BYTES = 2**30
MSGPACK_CONTAINERS = {*range(0x81, 0xA0), 0xDE}  # the first byte of a map or a list that is not empty
PICKLE_STARTS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
OLD_TORCH_START = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"

# By what a file is: the suffix that it converts to, and a program that does it, given both paths.
CONVERSIONS = {
    "a pickle": (
        ".msgpack",
        "import sys, pickle, flax.serialization as s; b = s.to_bytes(pickle.load(open(sys.argv[1], 'rb'))); "
        "open(sys.argv[2], 'wb').write(b)",
    ),
    "a PyTorch checkpoint, with a pickle inside": (
        ".safetensors",
        "import sys, torch, safetensors.torch as s; c = torch.load(sys.argv[1], 'cpu', weights_only=True); "
        "s.save_file({f'{p}.{n}'.strip('.'): t.clone() for p, d in c.items() if 'optimizer' not in p "
        "for n, t in (d if isinstance(d, dict) else {'': d}).items() if torch.is_tensor(t)}, sys.argv[2])",
    ),
    "a TorchScript program": (
        ".onnx",
        "import sys, torch; m = torch.jit.load(sys.argv[1], 'cpu').eval(); "
        "n = next(w for w in m.parameters() if w.ndim == 2).shape[1]; "
        "torch.onnx.export(m, torch.zeros(1, n), sys.argv[2], input_names=['obs'], output_names=['actions'], "
        "dynamo=False)",
    ),
}
PICKLE, TORCH, TORCHSCRIPT = CONVERSIONS


def format_of(path: Path) -> Format:
    if path.is_dir():
        return "orbax"
    with path.open("rb") as file:
        head = file.read(32)
    if head[4:9] == b"\0\0\0\0{":  # a 64-bit length, then JSON
        return "safetensors"
    if head.startswith(b"version https://git-lfs"):
        raise SnowError(f"{path} is a Git LFS pointer, not the policy; run git lfs pull")
    if kind := _unsafe_kind(path, head):
        suffix, program = CONVERSIONS[kind]
        paths = shlex.join([str(path), str(path.with_name(path.name + suffix))])
        raise SnowError(
            f"{path} is {kind}, which can run code and is never opened here. If you trust it, convert it in the "
            f'environment that made it: python -c "{program}" {paths}'
        )
    return "msgpack" if head and head[0] in MSGPACK_CONTAINERS else "onnx"


def _unsafe_kind(path: Path, head: bytes) -> str | None:
    if head.startswith(OLD_TORCH_START):
        return TORCH
    if head.startswith(PICKLE_STARTS):
        return PICKLE
    if not head.startswith(b"PK"):
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            names = {name.rpartition("/")[2] for name in archive.namelist()}
    except zipfile.BadZipFile:
        raise SnowError(f"{path} is a damaged zip archive") from None
    if "data.pkl" not in names:
        raise SnowError(f"{path} is a zip archive, not a policy; unpack it first")
    return TORCHSCRIPT if "constants.pkl" in names else TORCH


def require_small(path: Path, files: list[Path]) -> None:
    size = sum(file.stat().st_size for file in files)
    if size > MAX_BYTES:
        raise SnowError(f"{path} holds {size >> 20} MiB; the limit for a checkpoint is {MAX_BYTES >> 20} MiB")
