"""The fast way from texts to tokens: the machine, a second pass if the model needs one, and places if wanted.

text --machine--> tape --second pass--> ids --places--> starts, ends and words
"""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ..compile.machine import START, Machine
from ..compile.merges import FIRST_CODE
from ..compile.pipeline import Pipeline, View
from ..compile.stages import Mark
from ..ragged import Array, Ragged, offsets_of
from ..runtime import even_bounds, is_warm, kernel, run_parts, thread_count, worth_compiling
from ..template import BARE, Template
from ..texts import Texts
from .scanner import even_row_ranges, scan_piece, scan_rows, scan_time, walk_rows
from .second_pass import NO_SIZES, run_second_pass
from .tokens import Tokens

DROP, PART, LEAD, AGAIN, WORD = (mark.value for mark in Mark)
# Rows go through all passes in blocks of so many bytes, whose tape stays in the cache.
BLOCK = 1 << 18
NANOSECONDS_A_LATER_PASS = 3
NOT_YET = -1
# Where the reading of a tape stands: the next character, the start and end of the token under way, the start of the
# characters that lead the next one, and the word.
_TEXT_START = (0, NOT_YET, 0, NOT_YET, 1)


@dataclass
class Progress:
    """How far a route has got in a text that arrives in pieces."""

    state: int = START
    unread_tape: Array = field(default_factory=lambda: np.empty(0, np.uint8))
    reading: Array = field(default_factory=lambda: np.array(_TEXT_START, np.int64))


class Route:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.machine = pipeline, Machine(pipeline)

    def can_take(self, work: int) -> bool:
        """A second pass runs only compiled, and its tables are built only once the process has done enough work."""
        model = self.pipeline.second_pass
        return model is None or (worth_compiling(work) and not isinstance(model.tables, str))

    def run(self, texts: Texts, template: Template) -> tuple[Tokens, Array]:
        """The tokens, and the rows that were refused. Places go only with the bare template."""
        machine, writes_ids = self.machine, self.pipeline.writes_ids
        if not (is_warm() or worth_compiling(texts.size())):
            tape, refused = walk_rows(machine, texts, template)
            return Tokens((tape.ids,), tape.offsets) if writes_ids else self._read(tape, template), refused
        spans, size = texts.spans()
        nanoseconds = scan_time(machine, size, spans.shape[1])
        if writes_ids:
            rows, refused = scan_rows(machine, spans, size, template, thread_count(nanoseconds))
            return Tokens((rows.ids,), rows.offsets), refused

        def run_block(first: int, last: int) -> tuple[Tokens, Array]:
            block = spans[:, first:last].copy()
            tape, refused = scan_rows(machine, block, int(block[1].sum()), BARE, threads=1)
            return self._read(tape, template), refused + first

        threads = thread_count(nanoseconds + size * NANOSECONDS_A_LATER_PASS)
        if threads == 1 and size <= BLOCK:
            return run_block(0, len(texts))
        bounds = even_row_ranges(offsets_of(spans[1]), threads * (1 + size // (threads * BLOCK)))
        blocks = list(pairwise(bounds))
        shares = even_bounds(len(blocks), min(threads, len(blocks)))
        done = run_parts(lambda first, last: [run_block(*block) for block in blocks[first:last]], shares)
        parts, refusals = zip(*(result for share in done for result in share), strict=True)
        return Tokens.joined(parts), np.concatenate(refusals)

    def resume(self, progress: Progress, text: str, is_last: bool) -> Tokens | None:
        """The tokens that more of a text settles. None if it is refused."""
        # A text in pieces is a long one, so it is worth the kernels.
        scanned = self.can_take(BLOCK) and scan_piece(self.machine, progress.state, text, is_last)
        if not scanned:
            return None
        progress.state, tape = scanned
        if self.pipeline.writes_ids:
            return Tokens.of_one_row([tape])
        tape = np.concatenate([progress.unread_tape, tape])
        return self._read(Ragged(tape, np.array([0, len(tape)])), BARE, progress, is_open=not is_last)

    def _read(
        self, tape: Ragged, template: Template, progress: Progress | None = None, is_open: bool = False
    ) -> Tokens:
        pipeline = self.pipeline
        symbols = _without_marks(tape, WORD if pipeline.second_pass else FIRST_CODE) if pipeline.has_places else tape
        if pipeline.second_pass:
            rows, sizes, read = run_second_pass(pipeline, symbols, template, is_open)
        else:
            rows, sizes = symbols._replace(ids=(symbols.ids - FIRST_CODE).astype(pipeline.id_dtype)), NO_SIZES
        columns = [rows.ids]
        if pipeline.has_places:
            spans, words = np.empty((len(rows.ids), 2), span_dtype(pipeline.view)), np.empty(len(rows.ids), np.uint32)
            reading = (progress or Progress()).reading
            read = kernel(_read_places, len(tape.ids))(*tape, sizes, reading, spans, words)
            columns += [spans, words]
        if progress:
            progress.unread_tape = tape.ids[read:].copy()
        return Tokens(tuple(columns), rows.offsets)


def span_dtype(view: View) -> np.dtype:
    """A stock span is two halves of one 64-bit value, so that it can be moved about like an id."""
    return np.dtype(np.uint32 if view is View.STOCK_PLACES else np.int64)


def _without_marks(tape: Ragged, lowest_kept: int) -> Ragged:
    kept, offsets = np.empty(len(tape.ids) + 1, tape.ids.dtype), np.zeros_like(tape.offsets)
    kernel(_keep_from, len(kept))(*tape, lowest_kept, kept, offsets)
    return Ragged(kept[: offsets[-1]], offsets)


def _keep_from(tape: Array, offsets: Array, lowest: int, kept: Array, kept_offsets: Array) -> None:
    count = np.uint64(0)
    for row in range(len(offsets) - 1):
        for code in tape[offsets[row] : offsets[row + 1]]:
            kept[count] = code
            count += np.uint64(code >= lowest)
        kept_offsets[row + 1] = count


def _read_places(tape: Array, offsets: Array, sizes: Array, reading: Array, spans: Array, words: Array) -> int:
    """Fills `spans` and `words` for tokens of `sizes` symbols, or of one each. Returns how much of the tape it read."""
    position, start, end, lead, word = reading
    token = symbols = read = 0
    for row in range(len(offsets) - 1):
        if row:
            position, start, end, lead, word = _TEXT_START
        for code in tape[offsets[row] : offsets[row + 1]]:
            if code >= FIRST_CODE:
                if token == len(words):
                    break
                symbols += 1
                if len(sizes) == 0 or symbols == sizes[token]:
                    spans[token, 0], spans[token, 1], words[token] = start, end, word
                    token, symbols, start = token + 1, 0, NOT_YET
            elif code == PART:
                if start == NOT_YET:
                    start = position if lead == NOT_YET else lead
                position, end, lead = position + 1, position + 1, NOT_YET
            elif code == WORD:
                word += 1
            elif code == DROP:
                position, lead = position + 1, NOT_YET
            elif code == LEAD:
                position, lead = position + 1, position if lead == NOT_YET else lead
            else:
                position -= 1
            read += 1
    for index, value in enumerate((position, start, end, lead, word)):
        reading[index] = value
    return read
