"""Grids in JSON: one ARC task, Kaggle's dict of tasks, a list of pairs, or bare grids. An example is one pair."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import count
from typing import IO, Any

from ..files import FileFormat, InputFile
from ..rows import Example

SPLITS = ("train", "test")
GRID_DEPTH = 2
_VALUE_START = re.compile(r"\S")
_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{])')

type Json = Any
Task = dict[str, Json]


class ArcJson(FileFormat):
    suffixes = (".json", ".jsonl", ".ndjson")
    columns = ("task", "split")
    has_targets = True

    def recognizes(self, head: str) -> bool:
        return _JSON_START.match(head) is not None

    def companion_of(self, path: str) -> str | None:
        """Kaggle keeps the test outputs in a file of their own."""
        return "solutions".join(path.rsplit("challenges", 1)) if "challenges" in path else None

    def is_data(self, head: str) -> bool:
        """ARC-AGI-2 keeps lists of task ids beside its tasks."""
        return "[[" in head or "<arc_" in head

    def read(self, file: InputFile) -> Iterator[Example]:
        solutions = _solutions(file.companion) if file.companion else {}
        for name, task in _tasks(file):
            answers = solutions.get(name)
            if answers is not None and len(answers) != len(task.get("test") or ()):
                raise file.error("its test inputs and their solutions differ in number", name)
            for split in SPLITS:
                pairs = task.get(split) or []
                if not isinstance(pairs, list):
                    raise file.error(f"{split!r} must be a list of pairs", name)
                for index, pair in enumerate(pairs):
                    if not isinstance(pair, dict) or pair.get("input") is None:
                        raise file.error(f"pair {index} of {name}/{split} has no 'input'")
                    target = pair.get("output", answers[index] if answers and split == "test" else None)
                    labels = {"task": name, "split": split}
                    yield Example(pair["input"], target, labels=labels, id=f"{name}/{split}/{index}")

    def write(self, examples: Iterable[Example], file: IO[str], second_file: IO[str] | None = None) -> None:
        """Kaggle's layout: one object, keyed by task. Tasks that share a name get -2, -3 and so on."""
        taken: set[str] = set()
        file.write("{")
        for name, task in _grouped(examples):
            key = next(key for copy in count(1) if (key := name if copy == 1 else f"{name}-{copy}") not in taken)
            file.write(f"{',' * bool(taken)}\n{json.dumps(key)}: {json.dumps(task)}")
            taken.add(key)
        file.write("\n}\n")


def _grouped(examples: Iterable[Example]) -> Iterator[tuple[str, Task]]:
    """A task ends where the name changes, or where the id of one of its pairs comes again."""
    current, task, pair_ids = "", Task(), set[str | None]()
    for example in examples:
        name = str(example.labels.get("task") or example.id)
        if name != current or example.id in pair_ids:
            if task:
                yield current, task
            current, task, pair_ids = name, {split: [] for split in SPLITS}, set()
        pair_ids.add(example.id)
        pair = {"input": example.input} | ({} if example.target is None else {"output": example.target})
        task.setdefault(example.labels.get("split") or "train", []).append(pair)
    if task:
        yield current, task


def _documents(file: InputFile) -> list[Json]:
    """One JSON value, or one on each line."""

    def without_repeats(items: list[tuple[str, Json]]) -> Task:
        if len(found := dict(items)) < len(items):
            raise file.error(f"the key {next(key for key, value in items if found.pop(key, items) is items)!r} repeats")
        return found

    with file.open() as stream:
        text = stream.read()
    documents, end, decoder = [], 0, json.JSONDecoder(object_pairs_hook=without_repeats)
    while start := _VALUE_START.search(text, end):
        try:
            document, end = decoder.raw_decode(text, start.start())
        except (json.JSONDecodeError, RecursionError) as error:
            raise file.error(f"this is not valid JSON: {error}") from None
        documents.append(document)
    return documents


def _solutions(file: InputFile) -> dict[str, list[Json]]:
    documents = _documents(file)
    if len(documents) != 1 or not _are_solutions(documents[0]):
        raise file.error("expected Kaggle's solutions: for each task, a list of grids")
    return documents[0]


def _tasks(file: InputFile) -> list[tuple[str, Task]]:
    name, documents = posixpath.basename(file.name).partition(".")[0], _documents(file)
    if not any(documents):
        raise file.error("it holds no records")
    is_one_list = len(documents) == 1 and _depth(documents[0]) not in (0, GRID_DEPTH)
    items = documents[0] if is_one_list else documents
    if all(map(_is_task, items)):
        return [(name if len(items) == 1 else f"{name}-{index}", task) for index, task in enumerate(items)]
    if len(items) == 1 and isinstance(items[0], dict) and "input" not in items[0]:
        if all(map(_is_task, items[0].values())):
            return list(items[0].items())
        if _are_solutions(items[0]):
            raise file.error("these are Kaggle's solutions, without inputs; pass their *challenges* file with them")
        raise file.error("expected ARC tasks with 'train' and 'test', or pairs with 'input' and 'output'")
    return [(name, {"train": [item if isinstance(item, dict) else {"input": item} for item in items]})]


def _is_task(value: Json) -> bool:
    return isinstance(value, dict) and any(isinstance(value.get(split), list) for split in SPLITS)


def _are_solutions(value: Json) -> bool:
    return isinstance(value, dict) and all(_depth(grids) == GRID_DEPTH + 1 for grids in value.values())


def _depth(value: Json) -> int:
    """How deep lists are nested."""
    depth = 0
    while isinstance(value, list):
        depth, value = depth + 1, value[0] if value else None
    return depth
