"""Local paths and URIs behind one interface, and the files that a user's arguments mean."""

import fnmatch
import glob
import hashlib
import io
import os
import posixpath
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import fs
from xopen import xopen

from ..errors import InputError
from .columns import AmbiguousTableError

COMPRESSION_SUFFIXES = (".gz", ".bgz", ".bz2", ".xz", ".zst")
# What lies beside the data in a folder.
NOT_DATA = re.compile(r"^[._]|^(readme|licen[sc]e)\b|\.(md|fai|gzi|dict|md5)$", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Location:
    filesystem: Any
    path: str
    # For messages and the manifest: as the user wrote it, less any credentials.
    name: str
    is_copy_of_pipe: bool = False

    @classmethod
    def of(cls, source: str | os.PathLike[str]) -> "Location":
        name = os.fspath(source)
        if "://" not in name:
            return cls(fs.LocalFileSystem(), Path(name).expanduser().resolve().as_posix(), name)
        filesystem, path = fs.FileSystem.from_uri(name)
        return cls(filesystem, path.rstrip("/"), f"{name.partition('://')[0]}://{path.rstrip('/')}")

    def __truediv__(self, child: str) -> "Location":
        return Location(self.filesystem, f"{self.path}/{child}", posixpath.join(self.name, child))

    @property
    def info(self) -> Any:
        return self.filesystem.get_file_info(self.path)

    @property
    def suffix(self) -> str:
        """In lower case, and of what is inside if the file is compressed."""
        stem, suffix = posixpath.splitext(self.name.lower())
        return posixpath.splitext(stem)[1] if suffix in COMPRESSION_SUFFIXES else suffix

    def identity(self) -> dict[str, Any]:
        """What changes when the file does."""
        if not self.is_copy_of_pipe:
            return {"path": self.path, "bytes": self.info.size, "modified_ns": self.info.mtime_ns}
        with open(self.path, "rb") as file:
            return {"path": "-", "bytes": self.info.size, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}

    def exists(self) -> bool:
        return self.info.type != fs.FileType.NotFound

    def is_folder(self) -> bool:
        return self.info.type == fs.FileType.Directory

    def files(self) -> list[str]:
        """Every file below this folder, by relative path, sorted."""
        found = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True, recursive=True))
        return sorted(posixpath.relpath(info.path, self.path) for info in found if info.is_file)

    def open_raw(self) -> Any:
        return self.filesystem.open_input_file(self.path)

    def read_bytes(self) -> bytes:
        with self.open_raw() as file:
            return file.read()

    def create(self) -> Any:
        self.filesystem.create_dir(posixpath.dirname(self.path))
        return self.filesystem.open_output_stream(self.path, compression=None)

    def move_to(self, target: "Location") -> None:
        self.filesystem.create_dir(posixpath.dirname(target.path))
        self.filesystem.move(self.path, target.path)

    def delete(self) -> None:
        if self.is_folder():
            self.filesystem.delete_dir(self.path)
        elif self.exists():
            self.filesystem.delete_file(self.path)


@dataclass
class Stream:
    """A file, and its content after decompression."""

    raw: Any
    content: IO[bytes]
    is_compressed: bool

    def text(self) -> IO[str]:
        return io.TextIOWrapper(self.content, encoding="utf-8-sig")


@contextmanager
def open_stream(location: Location) -> Iterator[Stream]:
    """Whatever goes wrong while the file is read is reported with its name."""
    try:
        with location.open_raw() as raw:
            buffered = io.BufferedReader(_RawFile(raw))
            content = xopen(buffered, "rb", threads=0)
            yield Stream(raw, content, is_compressed=content is not buffered)
    except InputError:
        raise
    except AmbiguousTableError as error:
        raise InputError(location.name, str(error)) from None
    except UnicodeDecodeError as error:
        around = error.object[max(error.start - 20, 0) : error.end + 10]
        raise InputError(location.name, f"this is not UTF-8 text (near {around!r}); save it as UTF-8") from None
    except Exception as error:  # Each decompressor has errors of its own.
        raise InputError(location.name, f"cannot be read, or is damaged or cut short: {error}") from error


class _RawFile(io.RawIOBase):
    """Lets a pyarrow file be buffered, and stay open when a wrapper around it is collected."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._file.readinto(pa.py_buffer(buffer))


def expand(source: str | os.PathLike[str], scratch: Path) -> list[Location]:
    """The files of a file, folder, glob, URI or pipe. A pipe is copied to `scratch`, to be read more than once."""
    name = os.fspath(source)
    if name == "-" or Path(name).is_fifo():
        copy = scratch / str(len(list(scratch.iterdir())))
        with sys.stdin.buffer if name == "-" else open(name, "rb") as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        return [replace(Location.of(copy), name="<stdin>" if name == "-" else name, is_copy_of_pipe=True)]
    location = Location.of(name)
    if location.is_folder():
        found = [location / file for file in location.files() if not any(map(NOT_DATA.search, file.split("/")))]
    elif location.exists():
        found = [location]
    elif "://" in name and (wildcard := _WILDCARD.search(location.path)):
        tail = location.path[location.path.rindex("/", 0, wildcard.start()) :]
        base = replace(location, path=location.path.removesuffix(tail), name=location.name.removesuffix(tail))
        found = [base / file for file in base.files() if fnmatch.fnmatchcase(file, tail[1:])]
    else:
        matches = sorted(glob.glob(os.path.expanduser(name), recursive=True))
        found = list({file.path: file for match in matches for file in expand(match, scratch)}.values())
    if not found:
        raise FileNotFoundError(f"{location.name}: {'holds no data files' if location.exists() else 'no such file'}")
    return found
