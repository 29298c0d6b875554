"""Grids in JSON: one ARC task, Kaggle's dict of tasks, a bare list of pairs, or bare grids. A record is one pair."""

import json
import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from .records import Records, Source, strings
from .storage import Location, Stream, open_stream

SPLITS = ("train", "test")
PAIRS_PER_BATCH = 256
_VALUE_START = re.compile(r"\S")

# Task, split, index within the split, input, output.
Pair = tuple[str, str, int, Any, Any]


class ArcJson(Source):
    # Kaggle keeps the test outputs in a file of their own.
    solutions: Location | None = None

    def inspect(self, head: list[str]) -> None:
        self.schema, self.has_targets = pa.schema(dict.fromkeys(("task", "split"), pa.large_string())), True

    def read(self, stream: Stream) -> Iterator[Records]:
        pairs = self._pairs(stream.text().read())
        while batch := list(islice(pairs, PAIRS_PER_BATCH)):
            tasks, splits, _, inputs, outputs = zip(*batch, strict=True)
            ids = strings([f"{task}/{split}/{index}" for task, split, index, *_ in batch])
            records = Records(self.location.name, ids, None, {"task": strings(tasks), "split": strings(splits)})
            records.convert(lambda grid: None if grid is None else self.tokenizer.render(grid), outputs)
            records.targets = records.texts
            records.convert(self.tokenizer.render, inputs)
            yield records

    def _pairs(self, text: str) -> Iterator[Pair]:
        answers = {}
        if self.solutions:
            with open_stream(self.solutions) as stream:
                answers = json.load(stream.text())
        name = posixpath.basename(self.location.name).partition(".")[0]
        for task, content in self._tasks(self._documents(text), name):
            for split in SPLITS:
                for index, pair in enumerate(content.get(split) or ()):
                    if not isinstance(pair, dict) or "input" not in pair:
                        raise self.error(f"pair {index} of {task}/{split} has no 'input'")
                    withheld = answers[task][index] if split == "test" and task in answers else None
                    yield task, split, index, pair["input"], pair.get("output", withheld)

    def _documents(self, text: str) -> list[Any]:
        """One JSON value, or one on each line."""
        documents, end = [], 0
        while start := _VALUE_START.search(text, end):
            try:
                document, end = json.JSONDecoder().raw_decode(text, start.start())
            except ValueError as error:
                raise self.error(f"this is not valid JSON: {error}") from None
            documents.append(document)
        return documents

    def _tasks(self, documents: list[Any], name: str) -> list[tuple[str, dict[str, Any]]]:
        items = documents[0] if len(documents) == 1 and _depth(documents[0]) not in (0, 2) else documents
        if not any(documents):
            raise self.error("it holds no records")
        if all(map(_is_task, items)):
            return [(name if len(items) == 1 else f"{name}-{index}", task) for index, task in enumerate(items)]
        if len(items) == 1 and isinstance(items[0], dict) and "input" not in items[0]:
            if all(map(_is_task, items[0].values())):
                return list(items[0].items())
            if all(_depth(value) == 3 for value in items[0].values()):
                raise self.error("these are Kaggle's solutions, without inputs; pass their *challenges* file with them")
            raise self.error("expected ARC tasks with 'train' and 'test', or pairs with 'input' and 'output'")
        return [(name, {"train": [item if isinstance(item, dict) else {"input": item} for item in items]})]


def _is_task(value: Any) -> bool:
    return isinstance(value, dict) and any(isinstance(value.get(split), list) for split in SPLITS)


def _depth(value: Any) -> int:
    """How deep lists are nested: 2 for a grid."""
    return 1 + _depth(value[0] if value else None) if isinstance(value, list) else 0
