"""WordPiece over whole sequences, as a second pass. In the machine, each start of each word would be a state."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..policy import Policy
from ..ragged import Array
from ..runtime import built_once
from ..spec import Spec
from .merges import FIRST_CODE, MAX_STEPS
from .patterns import ASCII
from .stages import BYTE_SPELLINGS

DEAD_END, WORD_START, INSIDE_WORD = range(3)
NO_TOKEN = -1


def symbol_of(character: str) -> int:
    """What the machine writes for a character. It is negative, and so no id."""
    return -1 - ord(character)


class PieceTables(NamedTuple):
    """A trie, as `children[node, columns[code]]`, with the id of each node and of each code that is a finished id."""

    columns: Array
    children: Array
    node_ids: Array
    symbol_ids: Array
    longest_word: int
    unk_id: int


class WordPieces:
    def __init__(self, model: Spec, other_ids: Iterable[int], policy: Policy) -> None:
        self._model, self.policy = model, policy
        self.letters = sorted(set("".join(model["vocab"])))
        self._characters = sorted({*ASCII, *BYTE_SPELLINGS, *self.letters})
        self._symbols = [*map(symbol_of, self._characters), *sorted(set(other_ids))]
        self.codes = {symbol: code for code, symbol in enumerate(self._symbols, FIRST_CODE)}

    @built_once
    def tables(self) -> PieceTables | str:
        """The tables, or the name of what prevents them."""
        model, prefix = self._model, self._model["continuing_subword_prefix"]
        spellings = {(WORD_START, token): token_id for token, token_id in model["vocab"].items() if token}
        for token, token_id in model["vocab"].items():
            if token.startswith(prefix) and token != prefix:
                spellings[INSIDE_WORD, token.removeprefix(prefix)] = token_id
        nodes = {(DEAD_END, ""): DEAD_END, (WORD_START, ""): WORD_START, (INSIDE_WORD, ""): INSIDE_WORD}
        for root, spelling in spellings:
            for end in range(len(spelling)):
                nodes.setdefault((root, spelling[: end + 1]), len(nodes))
        column_of = {letter: column for column, letter in enumerate(self.letters, 1)}
        if len(nodes) * len(column_of) > MAX_STEPS:
            return "a WordPiece model whose table would pass 128 MB"

        children = np.zeros((len(nodes), len(column_of) + 1), np.uint32)
        for (root, spelling), node in nodes.items():
            if spelling:
                children[nodes[root, spelling[:-1]], column_of[spelling[-1]]] = node
        columns = np.zeros(FIRST_CODE + len(self.codes), np.uint32)
        columns[[self.codes[symbol_of(letter)] for letter in column_of]] = list(column_of.values())
        node_ids = np.array([spellings.get(node, NO_TOKEN) for node in nodes], np.int64)
        symbol_ids = np.array([NO_TOKEN] * FIRST_CODE + self._symbols, np.int64)
        unk_id = model["vocab"][model["unk_token"]]
        return PieceTables(columns, children, node_ids, symbol_ids, model["max_input_chars_per_word"], unk_id)

    def id_of_unknown(self, codes: Array, unk_id: int) -> int:
        """The policy's id for a word. A policy that refuses words does not get this pass."""
        piece = "".join(self._characters[code - FIRST_CODE] for code in codes[: self.policy.detail].tolist())
        token_id = self.policy.unknown(piece, unk_id)
        return unk_id if token_id is None else token_id
