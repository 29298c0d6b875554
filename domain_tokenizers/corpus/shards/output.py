"""The output folder: who may write to it, and how a file gets there whole.

_manifest.json   the command, from the start; its counts and shards once `complete` is true
_tokenizer/      the tokenizer
_work/           while a run lasts: its lock, and the drafts of files
"""

import hashlib
import json
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ...adapters.base import DomainTokenizer
from ..storage.inputs import MANIFEST
from ..storage.location import Location
from .manifest import FORMAT_VERSION, Command, Manifest, ShardEntry, migrate

TOKENIZER, WORK = "_tokenizer", "_work"


@dataclass(frozen=True)
class Output:
    folder: Location

    @property
    def work(self) -> Path:
        """Always local, so that an object store sees only whole files, and nothing there needs moving or deleting."""
        if self.folder.is_local:
            return Path(self.folder.path, WORK)
        return Path(tempfile.gettempdir(), f"domtok-{hashlib.sha256(self.folder.name.encode()).hexdigest()[:16]}")

    def draft(self) -> Path:
        self.work.mkdir(0o777 if self.folder.is_local else 0o700, parents=True, exist_ok=True)
        # Unique, because Ray may run a unit twice at once.
        return self.work / uuid.uuid4().hex

    def publish(self, name: str, content: bytes) -> None:
        (draft := self.draft()).write_bytes(content)
        (self.folder / name).take_over(draft)

    def write_manifest(self, manifest: Manifest) -> None:
        self.publish(MANIFEST, (json.dumps(manifest, indent=2) + "\n").encode())

    def manifest(self) -> Manifest | None:
        file = self.folder / MANIFEST
        if not file.exists():
            return None
        try:
            manifest = json.loads(file.read_bytes())
            version = int(manifest["format_version"])
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{file.name} is damaged: {error}") from None
        if version > FORMAT_VERSION:
            raise ValueError(f"{self.folder.name} is in format {version}; upgrade domain-tokenizers to read it")
        return migrate(manifest)

    @contextmanager
    def claimed(self, command: Command) -> Iterator[Manifest]:
        """Makes the folder this command's, or checks that it is, and keeps other runs out of it."""
        if self.folder.exists() and not self.folder.is_folder():
            raise FileExistsError(f"{self.folder.name} is a file; the output is a folder of shards")
        names = {child.basename for child in self.folder.children()}
        if names - {WORK} and MANIFEST not in names:
            raise FileExistsError(f"{self.folder.name} holds other files; choose a new or empty folder")
        lock = FileLock(self.draft().with_name("lock"), timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise FileExistsError(f"{self.folder.name} is in use by another run; wait for it to end") from None
        try:
            manifest = self.manifest() or Manifest(**command, complete=False)
            self._check_same(manifest, command)
            yield manifest
        finally:
            shutil.rmtree(self.work, ignore_errors=True)
            lock.release()

    def damaged_files(self, shards: Iterable[ShardEntry]) -> list[Location]:
        """Those that are missing, or not of the size that they were written with."""
        sizes = {name: size for shard in shards for name, size in shard["files"].items()}
        return [self.folder / name for name, size in sizes.items() if (self.folder / name).info.size != size]

    def save_tokenizer(self, tokenizer: DomainTokenizer) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            for file in map(Path, tokenizer.save_pretrained(scratch, portable=tokenizer.can_be_portable)):
                self.publish(f"{TOKENIZER}/{file.relative_to(scratch).as_posix()}", file.read_bytes())

    def release_if_empty(self) -> None:
        """After a failure before the first shard, lets a mended command use the same folder."""
        if {child.basename for child in self.folder.children()} <= {MANIFEST, TOKENIZER, WORK}:
            for name in (TOKENIZER, MANIFEST):
                (self.folder / name).delete()

    def _check_same(self, manifest: Manifest, command: Command) -> None:
        stored: dict[str, object] = dict(manifest)
        for key, new in command.items():
            if (old := stored.get(key)) != new:
                is_nested = isinstance(old, dict) and isinstance(new, dict)
                details = ", ".join(name for name in new if old.get(name) != new[name]) if is_nested else ""  # type: ignore
                raise FileExistsError(
                    f"{self.folder.name} was written by another command (it differs in its {key}"
                    f"{': ' * bool(details)}{details}); choose another folder, or delete that one"
                )
