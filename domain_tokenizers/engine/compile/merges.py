"""BPE merges as tables that need no filling: they give the last token of each prefix of a text.

A token is only ever formed by one merge, (left, right). It forms at the end of a prefix exactly if, in the prefix that
ends before `right`, `left` is the last token at the time of that merge. The last token of that shorter prefix has grown
leftwards through a chain of right parts, so number the tokens depth first, each under its right part and late merges
first: the test is then whether one number lies in a range. A prefix's last token is the longest that passes.

    steps        an Aho-Corasick automaton: a row is (the longest token that ends here, the next row by column)
    rules        for each token: the length of its right part, the range, and the next shorter token that ends here
    candidates   the rules of a token and of the next shorter ones, as four vectors

A small vocabulary has few enough states to make the tests part of the automaton. Its rows then have the last token
itself, and there are no candidates.

A walk back from the end of the text, by the lengths of last tokens, reads off the encoding.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from tokenizers import models

from ...errors import clip
from ..ragged import Array
from ..runtime import built_once, collection_paused
from .patterns import InexpressibleError
from .stages import Mark

FIRST_CODE = len(Mark)
# The number that stands for every symbol that no merge touches.
OTHER = 0
MAX_TOKENS, MAX_STEPS = (1 << 16) - 2, 1 << 25
# So many steps are found in about half a second. A vocabulary needs a few for each token and letter.
MAX_EXACT_STEPS, STATES_A_TOKEN = 1 << 17, 2
CANDIDATES = 8
DISTANCE, LOWEST, COUNT, SHORTER = range(4)


class Merge(NamedTuple):
    rank: int
    left: str
    right: str


_LETTER = Merge(-1, "", "")


class Boundary(NamedTuple):
    """The group of the last letter, and whether its word has ended."""

    group: int | None = None
    is_owed: bool = False


class MergeTables(NamedTuple):
    columns: Array
    steps: Array
    rules: Array
    candidates: Array
    lengths: Array
    ids: Array
    symbol_ids: Array
    longest: int


class Merges:
    """The machine writes symbols: codes for the ids in `symbol_ids`, which are all that a text gives before merging."""

    def __init__(
        self, model: models.BPE, vocab: dict[str, int], pairs: list[list[str]], other_ids: Iterable[int]
    ) -> None:
        self._model, self._vocab, self._pairs = model, vocab, pairs
        self._symbol_ids = sorted({*other_ids, *(token_id for token, token_id in vocab.items() if len(token) == 1)})
        self.codes = {token_id: code for code, token_id in enumerate(self._symbol_ids, FIRST_CODE)}

    @built_once
    def letters(self) -> list[str]:
        return sorted(set("".join(map("".join, self._pairs))) & self._vocab.keys())

    @built_once
    def _groups(self) -> dict[int, int]:
        """By code. Letters of different groups are never in one token."""
        group_of = {letter: {letter} for letter in self.letters}
        for left, right in {(left[-1:], right[:1]) for left, right in self._pairs}:
            if left in group_of and right in group_of and group_of[left] is not group_of[right]:
                group_of |= dict.fromkeys(joined := group_of[left] | group_of[right], joined)
        return {self.codes[self._vocab[letter]]: ord(min(group)) for letter, group in group_of.items()}

    def thinned(self, state: Boundary, codes: list[int], ends_text: bool) -> tuple[Boundary, list[int]]:
        """Leaves out the ends of words that no merge could cross. In SMILES, they are two fifths of the tape."""
        (group, is_owed), kept = state, list[int]()
        for code in codes:
            if code != Mark.WORD.value:
                following = self._groups.get(code)
                kept += [Mark.WORD.value, code] if is_owed and group is not None and following == group else [code]
                group = following
            is_owed = code == Mark.WORD.value
        return (Boundary(), kept + [Mark.WORD.value] * is_owed) if ends_text else (Boundary(group, is_owed), kept)

    @built_once
    def tables(self) -> MergeTables | str:
        """The tables, or the name of what prevents them."""
        try:
            with collection_paused():
                return self._build(self._formed())
        except InexpressibleError as error:
            return str(error)

    def _formed(self) -> dict[str, Merge]:
        """The tokens that some text gives, each with the merge that forms it, in the order of the merges."""
        ranks = {(left, right): rank for rank, (left, right) in enumerate(self._pairs)}
        formed = dict.fromkeys(self.letters, _LETTER)
        for (left, right), rank in ranks.items():
            if left in formed and right in formed and _stay_apart(left, right, rank, formed, ranks):
                formed[left + right] = Merge(rank, left, right)
        for left, right in ranks:
            token = left + right
            if token not in formed and [found.value for found in self._model.tokenize(token)] == [token]:
                raise InexpressibleError(f"a merge that is listed before one of its parts, as that of {clip(token)} is")
        return formed

    def _build(self, formed: dict[str, Merge]) -> MergeTables:
        if len(formed) > MAX_TOKENS:
            raise InexpressibleError(f"a BPE model with more than {MAX_TOKENS:,} merges")
        numbers, rules = _number(formed)
        column_of = {letter: column for column, letter in enumerate(self.letters, 2)}
        if (steps := _exact_automaton(formed, numbers, rules, column_of)) is None:
            steps, rules[:, SHORTER] = _automaton(numbers, column_of)
            candidates = _vectors(rules)
        else:
            candidates = np.empty((0, 4, CANDIDATES), np.uint16)

        columns = np.ones(FIRST_CODE + len(self.codes), np.uint32)
        columns[[self.codes[self._vocab[letter]] for letter in column_of]] = list(column_of.values())
        tokens = sorted(numbers, key=numbers.__getitem__)
        lengths = np.array([1, *map(len, tokens)], np.min_scalar_type(max(map(len, tokens), default=1)))
        ids = np.array([0, *map(self._vocab.__getitem__, tokens)], np.uint32)
        symbol_ids = np.array([0] * FIRST_CODE + self._symbol_ids, np.uint32)
        # A letter of the merges ends a token, which has the id.
        symbol_ids[columns > 1] = 0
        return MergeTables(columns, steps.ravel(), rules, candidates, lengths, ids, symbol_ids, int(lengths.max()))


def _stay_apart(left: str, right: str, rank: int, formed: dict[str, Merge], ranks: dict[tuple[str, str], int]) -> bool:
    """Whether no merge before `rank` joins an end of `left` to a start of `right`. Undoes merges, the latest first."""
    left_until = right_until = rank
    while True:
        of_left, of_right = formed[left], formed[right]
        if of_left.rank > of_right.rank:
            left, left_until = of_left.right, of_left.rank
        elif of_right is not _LETTER:
            right, right_until = of_right.left, of_right.rank
        else:
            return True
        # Of two equal merges, the one on the left goes first.
        across = ranks.get((left, right), rank)
        if across < left_until and across <= right_until:
            return False


def _number(formed: dict[str, Merge]) -> tuple[dict[str, int], Array]:
    """Each token's number, and the rules by number, but for their SHORTER."""
    # How many tokens have grown from each, itself included. Going from the last merge to the first, the count of a
    # left part is at each moment that of the tokens in which it is still whole.
    grown: dict[str, int] = defaultdict(lambda: 1)
    place_under_right, still_whole = {}, {}
    for token, (_, left, right) in reversed(formed.items()):
        still_whole[token], place_under_right[token] = grown[left], grown[right]
        grown[right] += grown[token]

    numbers, rules = {"": OTHER}, np.zeros((len(formed) + 1, 4), np.uint16)
    for token, merge in formed.items():
        numbers[token] = numbers[merge.right] + place_under_right[token]
    rules[[numbers[token] for token in formed], :SHORTER] = [
        (len(right), numbers[left], still_whole[token]) if left else (1, 0, MAX_TOKENS + 1)
        for token, (_, left, right) in formed.items()
    ] or np.empty((0, SHORTER))
    del numbers[""]
    return numbers, rules


def _exact_automaton(
    formed: dict[str, Merge], numbers: dict[str, int], rules: Array, column_of: dict[str, int]
) -> Array | None:
    """None if it is too large. A state is the last token, and the tokens that have passed their test and are under way,
    each with the letters that it still lacks."""
    width = len(column_of) + 2
    if len(formed) * STATES_A_TOKEN * width > MAX_EXACT_STEPS:
        return None
    passing: list[list[tuple[str, int]]] = [[] for _ in rules]
    for token, (_, left, right) in formed.items():
        lowest, count = rules[numbers[token], LOWEST:SHORTER].tolist()
        for last in range(lowest, lowest + count) if left else ():
            passing[last].append((right, numbers[token]))

    states = [(OTHER, frozenset[tuple[str, int]]())]
    row_of, steps = {states[0]: 0}, list[int]()
    for last, under_way in states:
        if len(steps) > MAX_EXACT_STEPS:
            return None
        complete, going_on = dict[str, int](), defaultdict(list)
        for lacking, number in (*under_way, *passing[last]):
            if len(lacking) > 1:
                going_on[lacking[0]].append((lacking[1:], number))
            else:
                # The longest has the highest number.
                complete[lacking] = max(number, complete.get(lacking, OTHER))
        steps += [last, 0]
        for letter in column_of:
            state = complete.get(letter, numbers[letter]), frozenset(going_on.get(letter, ()))
            if state not in row_of:
                row_of[state] = len(states) * width
                states.append(state)
            steps.append(row_of[state])
    return np.array(steps, np.uint32)


def _automaton(numbers: dict[str, int], column_of: dict[str, int]) -> tuple[Array, Array]:
    """The steps, and for each token the longest other token that it ends in."""
    prefixes = sorted({"", *(token[:end] for token in numbers for end in range(1, len(token))), *numbers}, key=len)
    width = len(column_of) + 2
    if len(prefixes) * width > MAX_STEPS:
        raise InexpressibleError("a BPE model whose table would pass 128 MB")
    node_of = {prefix: node for node, prefix in enumerate(prefixes)}
    parents = np.array([node_of[prefix[:-1]] for prefix in prefixes])
    columns = np.array([column_of.get(prefix[-1:], 1) for prefix in prefixes])
    own_tokens = np.array([numbers.get(prefix, OTHER) for prefix in prefixes])
    depths = np.array(list(map(len, prefixes)))

    steps, suffixes = np.zeros((len(prefixes), width), np.uint32), np.zeros(len(prefixes), np.int64)
    shorter = np.zeros(len(numbers) + 1, np.uint16)
    for nodes in np.split(np.arange(len(prefixes)), np.flatnonzero(np.diff(depths)) + 1)[1:]:
        suffixes[nodes] = steps[suffixes[parents[nodes]], columns[nodes]]
        steps[parents[nodes], columns[nodes]] = nodes
        steps[nodes] = steps[suffixes[nodes]]
        tokens = nodes[own_tokens[nodes] != OTHER]
        shorter[own_tokens[tokens]], steps[tokens, 0] = steps[tokens, 0], own_tokens[tokens]
    steps[:, 1:] *= width
    return steps, shorter


def _vectors(rules: Array) -> Array:
    """The candidates. Where none of them is formed, the kernel goes through the rules one by one.

    Here numbers count down from MAX_TOKENS, since processors can find the lowest of a vector but not the highest.
    """
    # Aligned, so that a token's row is one cache line.
    memory = np.zeros((len(rules) + 1) * 4 * CANDIDATES, np.uint16)
    start = -memory.ctypes.data % 64 // 2
    candidates = memory[start : start + len(rules) * 4 * CANDIDATES].reshape(-1, 4, CANDIDATES)
    tokens, fits = np.arange(len(rules)), np.ones(len(rules), np.bool_)
    for lane in range(CANDIDATES):
        distance, lowest, count, shorter = rules[tokens].T
        fits &= distance <= CANDIDATES
        low_byte = 2 * (CANDIDATES - np.clip(distance, 1, CANDIDATES))
        picks = np.stack([low_byte, low_byte + 1], axis=1).astype(np.uint8).view(np.uint16)[:, 0]
        candidates[:, :, lane] = np.stack([picks, MAX_TOKENS + 1 - lowest - count, count, MAX_TOKENS - tokens], axis=1)
        tokens = shorter
    candidates[~fits] = 0
    candidates[OTHER, 1:3] = [[0], [MAX_TOKENS + 1]]
    return candidates
