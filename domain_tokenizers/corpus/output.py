"""The output folder: who may write to it, and how a file gets there whole.

_manifest.json   the command, from the start; its counts and shards once `complete` is true
_tokenizer/      the tokenizer
_work/           while a run is unfinished: drafts, and the result of each finished task
"""

import json
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..adapters.base import DomainTokenizer
from .storage import Location

FORMAT_VERSION = 1
MANIFEST, TOKENIZER, WORK = "_manifest.json", "_tokenizer", "_work"


@dataclass(frozen=True)
class Output:
    folder: Location

    def draft(self) -> Location:
        # Unique, because Ray may run a task twice at once.
        return self.folder / f"{WORK}/drafts/{uuid.uuid4().hex}"

    def publish(self, name: str, content: bytes) -> None:
        draft = self.draft()
        with draft.create() as file:
            file.write(content)
        draft.move_to(self.folder / name)

    def publish_json(self, name: str, content: Any) -> None:
        self.publish(name, (json.dumps(content, indent=2) + "\n").encode())

    def read_json(self, name: str) -> Any:
        """None if there is no such file."""
        file = self.folder / name
        try:
            return json.loads(file.read_bytes()) if file.exists() else None
        except ValueError as error:
            raise ValueError(f"{file.name} is damaged: {error}") from None

    def manifest(self) -> dict[str, Any] | None:
        manifest = self.read_json(MANIFEST)
        if manifest is not None and manifest.get("format_version", 0) > FORMAT_VERSION:
            version = manifest["format_version"]
            raise ValueError(f"{self.folder.name} is in format {version}; upgrade domain-tokenizers to read it")
        return manifest

    def claim(self, command: dict[str, Any]) -> dict[str, Any]:
        """Makes the folder this command's, or checks that it is. Returns the manifest."""
        if self.folder.exists() and not self.folder.is_folder():
            raise FileExistsError(f"{self.folder.name} is a file; the output is a folder of shards")
        if self.manifest() is None:
            if any(not file.startswith(f"{WORK}/drafts/") for file in self.folder.files()):
                raise FileExistsError(f"{self.folder.name} holds other files; choose a new or empty folder")
            self.publish_json(MANIFEST, command | {"complete": False})
        manifest = self.manifest() or {}
        if differing := [key for key in command if manifest.get(key) != command[key]]:
            old, new = manifest.get(differing[0]), command[differing[0]]
            changed = [key for key in new if old.get(key) != new[key]] if isinstance(old, dict) else []
            raise FileExistsError(
                f"{self.folder.name} was written by another command (it differs in its {differing[0]}"
                f"{': ' * bool(changed)}{', '.join(changed)}); choose another folder, or delete that one"
            )
        return manifest

    def damaged_files(self, listing: dict[str, Any]) -> list[Location]:
        """The files of a manifest or a task's result that are missing, or not of the size they were written with."""
        sizes = {name: size for shard in listing["shards"] for name, size in shard["files"].items()}
        return [self.folder / name for name, size in sizes.items() if (self.folder / name).info.size != size]

    def save_tokenizer(self, tokenizer: DomainTokenizer) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            for file in map(Path, tokenizer.save_pretrained(scratch)):
                self.publish(f"{TOKENIZER}/{file.relative_to(scratch).as_posix()}", file.read_bytes())

    def release_if_empty(self) -> None:
        """After a failure before the first shard, lets a mended command use the same folder."""
        if all(file == MANIFEST or file.startswith((f"{TOKENIZER}/", f"{WORK}/")) for file in self.folder.files()):
            for name in (TOKENIZER, WORK, MANIFEST):
                (self.folder / name).delete()
