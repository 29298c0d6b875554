"""Local paths and URIs behind one interface."""

import os
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
from pyarrow import fs

PathLike = str | os.PathLike[str]

COMPRESSION_SUFFIXES = (".gz", ".bgz", ".bz2", ".xz", ".zst")
# A ? starts the options only before NAME=. Any other is a wildcard.
_URI = re.compile(r"(?P<host>(?P<scheme>[\w+]+)://[^/]*)(?P<path>.*?)(?P<options>\?\w+=.*)?", re.DOTALL)


@dataclass(frozen=True)
class Location:
    filesystem: fs.FileSystem
    path: str
    # For messages: as the user wrote it, less any credentials.
    name: str
    is_copy_of_pipe: bool = False

    @classmethod
    def of(cls, source: PathLike) -> Location:
        name = os.fspath(source)
        uri = _URI.fullmatch(name)
        if uri is None:
            return cls(fs.LocalFileSystem(), Path(name).expanduser().absolute().as_posix(), name)
        filesystem, path = fs.FileSystem.from_uri(uri["host"] + quote(uri["path"], "/%") + (uri["options"] or ""))
        return cls(filesystem, path.rstrip("/"), f"{uri['scheme']}://{path.rstrip('/')}")

    def __truediv__(self, child: str) -> Location:
        return Location(self.filesystem, f"{self.path}/{child}", posixpath.join(self.name, child))

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    @property
    def real_path(self) -> str:
        """The same for every link to a file."""
        return os.path.realpath(self.path) if self.is_local else self.path

    @property
    def basename(self) -> str:
        return posixpath.basename(self.path)

    @property
    def info(self) -> fs.FileInfo:
        return self.filesystem.get_file_info(self.path)

    @property
    def suffix(self) -> str:
        """In lower case, and of what is inside if the file is compressed."""
        stem, suffix = posixpath.splitext(self.name.lower())
        return posixpath.splitext(stem)[1] if suffix in COMPRESSION_SUFFIXES else suffix

    def exists(self) -> bool:
        return self.info.type != fs.FileType.NotFound

    def is_folder(self) -> bool:
        return self.info.type == fs.FileType.Directory

    def children(self) -> list[Location]:
        """Sorted. pyarrow's own listing would leave out a link that leads nowhere."""
        if not self.is_folder():
            return []
        if self.is_local:
            names = os.listdir(self.path or "/")
        else:
            names = [info.base_name for info in self.filesystem.get_file_info(fs.FileSelector(self.path))]
        return [self / name for name in sorted(names)]

    def open_raw(self) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.path)

    def read_bytes(self) -> bytes:
        with self.open_raw() as file:
            return file.read()

    def take_over(self, draft: Path) -> None:
        """Gives a finished local file this name, in one step."""
        if self.is_local:
            Path(self.path).parent.mkdir(parents=True, exist_ok=True)
            draft.replace(self.path)
            return
        # An object store needs no directories, and rights that are limited to a prefix may not make one.
        with pa.memory_map(str(draft)) as source, self.filesystem.open_output_stream(self.path, None) as target:
            target.write(source.read_buffer())
        draft.unlink()

    def delete(self) -> None:
        if self.is_folder():
            self.filesystem.delete_dir(self.path)
        elif self.exists():
            self.filesystem.delete_file(self.path)
