"""The files that a user's arguments mean: files, folders, globs, URIs and pipes."""

import fnmatch
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NotRequired, TypedDict

from ...bridge.saved.files import CONFIG_FILE
from .location import Location, PathLike

MANIFEST = "_manifest.json"
# What lies beside the data in a folder.
NOT_DATA = re.compile(r"^[._]|^(readme|licen[sc]e)\b|\.(md|html|fai|gzi|dict|md5)$", re.IGNORECASE)
# A folder with one of these holds shards or a tokenizer.
OUTPUT_MARKS = (MANIFEST, CONFIG_FILE)
_WILDCARD = re.compile(r"[*?\[]")


class Identity(TypedDict):
    """What changes when a file does."""

    path: str
    bytes: int
    modified_ns: NotRequired[int]
    sha256: NotRequired[str]


def identify(file: Location) -> Identity:
    info = file.info
    if not file.is_copy_of_pipe:
        return Identity(path=file.real_path, bytes=info.size, modified_ns=info.mtime_ns)
    with open(file.path, "rb") as copy:
        return Identity(path="-", bytes=info.size, sha256=hashlib.file_digest(copy, "sha256").hexdigest())


def expand(source: PathLike, scratch: Path) -> list[Location]:
    """A pipe is copied to `scratch`, so that it can be read more than once."""
    name = os.fspath(source)
    if name == "-" or Path(name).is_fifo():
        return [_copy_of_pipe(name, scratch)]
    location = Location.of(name)
    if location.is_folder() and (location / MANIFEST).exists():
        raise ValueError(f"{location.name} holds shards, not records; `domtok decode` gives the records back")
    matches = [location] if location.exists() else _glob(location)
    files = each_once(file for match in matches for file in _files_of(match))
    if not files:
        raise FileNotFoundError(f"{location.name}: {'holds no data files' if matches else 'no such file'}")
    return files


def each_once(files: Iterable[Location]) -> list[Location]:
    unique: dict[str, Location] = {}
    for file in files:
        unique.setdefault(file.real_path, file)
    return list(unique.values())


def _copy_of_pipe(name: str, scratch: Path) -> Location:
    copy = scratch / str(len(list(scratch.iterdir())))
    with sys.stdin.buffer if name == "-" else open(name, "rb") as pipe, copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return replace(Location.of(copy), name="<stdin>" if name == "-" else name, is_copy_of_pipe=True)


def _files_of(location: Location) -> Iterator[Location]:
    for entry in _walk(location, set(), NOT_DATA):
        if not entry.exists():
            raise FileNotFoundError(f"{entry.name} is a link to a file that does not exist")
        if not entry.is_folder():
            yield entry


def _walk(location: Location, seen: set[str], passed_over: re.Pattern[str]) -> Iterator[Location]:
    """`location` and all below it. A folder that several links lead to comes once."""
    if location.real_path not in seen:
        seen.add(location.real_path)
        yield location
        for child in _children(location):
            if not passed_over.search(child.basename):
                yield from _walk(child, seen, passed_over)


def _children(folder: Location) -> list[Location]:
    def is_output(child: Location) -> bool:
        return child.is_folder() and any((child / mark).exists() for mark in OUTPUT_MARKS)

    return [child for child in folder.children() if not is_output(child)]


def _glob(pattern: Location) -> list[Location]:
    """As a shell does it, with `**` for any depth, on any storage."""
    wildcard = _WILDCARD.search(pattern.name)
    if wildcard is None:
        return []
    tail = pattern.name[pattern.name.rfind("/", 0, wildcard.start()) + 1 :]
    parts = [part for part in tail.split("/") if part not in ("", ".")]
    path = pattern.path.rsplit("/", len(parts))[0]
    found = [replace(pattern, path=path, name=pattern.name.removesuffix(tail))]
    for part in parts:
        found = [match for folder in found for match in _matches(folder, part)]
    return sorted(found, key=lambda match: match.name)


def _matches(folder: Location, part: str) -> Iterable[Location]:
    if part == "**":
        return [entry for entry in _walk(folder, set(), re.compile(r"^\.")) if entry.is_folder()]
    visible = [child for child in _children(folder) if part.startswith(".") or not child.basename.startswith(".")]
    return [child for child in visible if fnmatch.fnmatchcase(child.basename, part)]
