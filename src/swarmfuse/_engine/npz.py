"""Checkpoints and results on disk: a NumPy `.npz` of plain arrays with a JSON description, never a pickle."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
import time
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._problem import checks

FORMAT = 1
Arrays = dict[str, NDArray[Any]]
_MakeRecord = Callable[[dict[str, Any]], Any]
_UNREADABLE = (zipfile.BadZipFile, AttributeError, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError)


def write(path: str | os.PathLike[str], kind: str, metadata: Mapping[str, Any], arrays: Arrays) -> None:
    """Replace `path` in one step: after a crash at any moment it holds the old content or the new."""
    path = Path(os.path.realpath(path))  # a link stays, and its target is replaced
    description = json.dumps({"swarmfuse": kind, "format": FORMAT, **metadata}, default=_plain)
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            with contextlib.suppress(OSError):  # there is no file yet, or the file system keeps no modes
                shutil.copymode(path, draft)
            np.savez(file, description=np.frombuffer(description.encode(), np.uint8), **arrays)  # type: ignore[arg-type]
            file.flush()
            os.fsync(file.fileno())
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while the file is open elsewhere, as in a reader, a virus scanner or a backup."""
    for _ in range(10 if sys.platform == "win32" else 0):
        with contextlib.suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(0.1)
    draft.replace(path)


def _plain(value: Any) -> Any:
    if not isinstance(value, np.generic):
        raise TypeError(f"{checks.quote(value)} cannot be saved: only numbers, text and arrays of them can")
    return value.item()


def read(path: str | os.PathLike[str], kind: str) -> tuple[dict[str, Any], Arrays]:
    """The metadata and arrays of a file of this kind. Raises `ValueError` for any other file."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                arrays = {name: archive[name] for name in archive.files}
            metadata = json.loads(arrays.pop("description").tobytes())
            found, version = metadata["swarmfuse"], int(metadata["format"])
        except _UNREADABLE as error:
            raise ValueError(
                f"{path} is damaged, or is not a swarmfuse {kind}. It was left as it is: name another file"
            ) from error
    if found != kind:
        raise ValueError(f"{path} holds a {found}, not a {kind}. It was left as it is: name another file")
    if version > FORMAT:
        raise ValueError(f"{path} has format {version}, and this version reads up to {FORMAT}: upgrade swarmfuse")
    return metadata, arrays


def save_result(result: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    path = checks.destination("the result's path", path)
    if _holds_checkpoint(path):
        raise ValueError(f"{path} holds a checkpoint, which saving the result would destroy: name another file")
    arrays: Arrays = {}
    write(path, "result", {"fields": _pack(result, "result", arrays)}, arrays)


def _holds_checkpoint(path: Path) -> bool:
    with contextlib.suppress(*_UNREADABLE), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        return bool(json.loads(archive["description"].tobytes())["swarmfuse"] == "checkpoint")
    return False


def load_result(path: str | os.PathLike[str], record: _MakeRecord) -> Any:
    """`record` makes the result, and each dictionary inside it, from its entries."""
    metadata, arrays = read(os.path.expanduser(path), "result")
    return _unpack(metadata["fields"], "result", arrays, record)


def _pack(value: Any, name: str, arrays: Arrays) -> dict[str, Any]:
    """Describe a value for JSON, and put its arrays aside under `name`."""
    if isinstance(value, Mapping):
        return {"record": {key: _pack(item, f"{name}.{key}", arrays) for key, item in value.items()}}
    if _holds_tuple(value):  # which JSON would turn into a list
        return {type(value).__name__: [_pack(item, f"{name}.{k}", arrays) for k, item in enumerate(value)]}
    if not isinstance(value, np.ndarray):
        return {"value": value}
    if value.dtype != object:
        arrays[name] = value
        return {"array": None}
    items = value.ravel().tolist()
    if not isinstance(items[0], np.ndarray):  # a few messages or values of a `Choice`, repeated
        distinct = {id(item): item for item in items}
        numbers = {key: number for number, key in enumerate(distinct)}
        arrays[name] = np.array([numbers[id(item)] for item in items], np.int32).reshape(value.shape)
        if all(isinstance(item, str) for item in distinct.values()):
            return {"texts": list(distinct.values())}
        return {"objects": [_pack(item, name, arrays) for item in distinct.values()]}
    arrays[name] = np.concatenate(items)  # histories of different lengths
    arrays[f"{name}.lengths"] = np.array([len(item) for item in items]).reshape(value.shape)
    return {"ragged": None}


def _holds_tuple(value: Any) -> bool:
    return type(value) is tuple or (type(value) is list and any(map(_holds_tuple, value)))


def _unpack(packed: dict[str, Any], name: str, arrays: Arrays, record: _MakeRecord) -> Any:
    ((form, content),) = packed.items()
    if form == "record":
        fields = {key: _unpack(item, f"{name}.{key}", arrays, record) for key, item in content.items()}
        return fields if name.endswith(".params") else record(fields)
    if form in ("tuple", "list", "objects"):
        parts = [_unpack(item, f"{name}.{k}", arrays, record) for k, item in enumerate(content)]
        if form == "objects":
            return np.fromiter(parts, object, len(parts))[arrays[name]]
        return tuple(parts) if form == "tuple" else parts
    if form == "texts":
        return np.array(content, object)[arrays[name]]
    if form == "ragged":
        lengths = arrays[f"{name}.lengths"]
        items = np.split(arrays[name], np.cumsum(lengths)[:-1])
        return np.fromiter(items, object, lengths.size).reshape(lengths.shape)
    return arrays[name] if form == "array" else content
