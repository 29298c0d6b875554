"""The split that each file's name, or its folder's, puts it in."""

import re
from collections.abc import Mapping
from itertools import takewhile

from .location import Location

TRAIN, VALIDATION, TEST = "train", "validation", "test"
SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("dev", "val", "valid", "validation", "eval", "evaluation"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
}


def assign_splits(arguments: Mapping[str, Location]) -> dict[str, str]:
    """From the path of each file and the argument that led to it, to its split. The innermost name decides.

    Folders above both the argument and what the files have in common are not the data set's: ~/dev is no split.
    """
    folders = zip(*(path.split("/")[:-1] for path in arguments), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, folders)))
    names = {path: path.split("/")[min(shared, argument.path.count("/")) :] for path, argument in arguments.items()}
    by_word = {path: _innermost(parts, r"[a-z]+") for path, parts in names.items()}
    if len(set(by_word.values())) > 1:
        return by_word
    # A word inside a longer name, as in cluster_test.smi, is a split only beside files of another.
    return {path: _innermost(parts, r"^[^.]+") for path, parts in names.items()}


def _innermost(names: list[str], word: str) -> str:
    for name in reversed(names):
        splits = {SPLIT_WORDS[found] for found in re.findall(word, name.lower()) if found in SPLIT_WORDS}
        if len(splits) == 1:
            return splits.pop()
    return TRAIN
