"""Runs a machine over texts: with the kernel once that pays, and in Python before."""

import re
from itertools import pairwise

import numpy as np

from ..compile.machine import START, Machine
from ..compile.stages import MAX_HELD
from ..ragged import Array, Ragged, offsets_of
from ..runtime import compiled_module, even_bounds, run_parts, worth_compiling
from ..template import BARE, Template
from ..texts import Texts

DONE = -1
# A cursor of the kernel: its row and the one to stop before, the position in the row, the state, where the row's output
# starts and ends, where its room ends, and the column of a cell that has to be learned.
ROW, LAST_ROW, POSITION, STATE, ROW_START, END, LIMIT, COLUMN, CURSOR_SIZE = range(9)
# Rows take turns where they are so long, and so many bytes in all, that it pays.
LANES, LONG_ROW, ENOUGH_FOR_LANES = 4, 128, 1 << 16
# The nanoseconds that the kernel needs for a byte and for a row, to judge whether threads pay.
BY_STEPS, BY_WORDS, BY_LETTERS, NANOSECONDS_A_ROW = 1.5, 0.4, 0.1, 15
# Normalised and written as bytes, a character beyond ASCII can become so many.
UNICODE_GROWTH = 64

# Stretches that are worth a call of the kernel.
_LONG_ASCII = re.compile(r"([\0-\x7f]{256,})")


def walk_rows(machine: Machine, texts: Texts, template: Template) -> tuple[Ragged, Array]:
    """The machine's output for each row, and the rows that it refused, which have only the template's ids."""
    walked = [machine.walk(texts[row]) for row in range(len(texts))]
    rows = [template.before + (ids or []) + template.after for ids in walked]
    return Ragged.from_rows(rows, machine.pipeline.dtype), np.flatnonzero([ids is None for ids in walked])


def scan_time(machine: Machine, size: int, count: int) -> float:
    a_byte = BY_LETTERS if len(machine.letters.ids) else BY_WORDS if machine.words.width else BY_STEPS
    return size * a_byte + count * NANOSECONDS_A_ROW


def scan_rows(machine: Machine, spans: Array, size: int, template: Template, threads: int) -> tuple[Ragged, Array]:
    """As `walk_rows`, for the `size` bytes at `spans`."""
    count, growth = spans.shape[1], machine.pipeline.growth
    has_shortcut = len(machine.letters.ids) or machine.words.width
    takes_turns = size >= max(LONG_ROW * count, ENOUGH_FOR_LANES) and not has_shortcut
    parts = threads * LANES if takes_turns else threads
    # Pages that stay untouched cost nothing.
    out = np.empty(size * growth + count * len(template.frame), machine.pipeline.dtype)
    offsets, refused = np.zeros(count + 1, np.int64), np.zeros(count, np.bool_)
    if parts == 1:
        end = _scan(machine, spans, False, template, out, offsets, refused, _one_cursor(count, START, len(out)))
    else:
        room = offsets_of(spans[1] * growth + len(template.frame))
        bounds = even_row_ranges(room, parts)
        starts = room[bounds[:-1]]
        cursors = np.zeros((len(starts), CURSOR_SIZE), np.int64)
        cursors[:, ROW], cursors[:, LAST_ROW] = bounds[:-1], bounds[1:]
        cursors[:, ROW_START], cursors[:, LIMIT] = starts, room[bounds[1:]]
        run_parts(
            lambda first, last: _scan(machine, spans, False, template, out, offsets, refused, cursors[first:last]),
            even_bounds(len(cursors), min(threads, len(cursors))),
        )
        end = 0
        for (first, last), start, stop in zip(pairwise(bounds), starts.tolist(), cursors[:, END].tolist(), strict=True):
            if start != end:
                out[end : end + stop - start] = out[start:stop]
                offsets[first + 1 : last + 1] -= start - end
            end += stop - start
    if end < len(out) // 2 and machine.pipeline.writes_ids:
        out.resize(end, refcheck=False)
    return Ragged(out[:end], offsets), refused.nonzero()[0]


def even_row_ranges(offsets: Array, parts: int) -> list[int]:
    """The bounds of up to `parts` ranges of rows that are of about equal size."""
    cuts = np.searchsorted(offsets, np.arange(1, parts) * (offsets[-1] // parts))
    return [0, *sorted({*cuts.tolist(), len(offsets) - 1} - {0} or {0})]


def scan_piece(machine: Machine, state: int, text: str, is_last: bool) -> tuple[int, Array] | None:
    """The state and the output after more of a text, in any script. None if the machine refuses it."""
    stretches = [text] if text.isascii() else _LONG_ASCII.split(text)
    outputs = []
    for index, stretch in enumerate(stretches, 1):
        ends_text = is_last and index == len(stretches)
        is_for_kernel = stretch.isascii() and worth_compiling(len(stretch))
        moved = (_scan_from if is_for_kernel else Machine.walk_from)(machine, state, stretch, ends_text)
        if moved is None:
            return None
        state = moved[0]
        outputs.append(np.asarray(moved[1], machine.pipeline.dtype))
    return state, outputs[0] if len(outputs) == 1 else np.concatenate(outputs)


def _scan_from(machine: Machine, state: int, text: str, is_last: bool) -> tuple[int, Array] | None:
    texts, pipeline = Texts([text]), machine.pipeline
    spans, size = texts.spans()
    held = 0 if state == START else len(pipeline.stages) * MAX_HELD * UNICODE_GROWTH
    out = np.empty((size + held) * pipeline.growth, pipeline.dtype)
    refused, cursors = np.zeros(1, np.bool_), _one_cursor(1, state, len(out))
    end = _scan(machine, spans, not is_last, BARE, out, np.zeros(2, np.int64), refused, cursors)
    if end < len(out) // 2:
        out.resize(end, refcheck=False)
    return None if refused[0] else (cursors.item(0, STATE), out[:end])


def _one_cursor(rows: int, state: int, limit: int) -> Array:
    cursors = np.zeros((1, CURSOR_SIZE), np.int64)
    cursors[0, LAST_ROW], cursors[0, STATE], cursors[0, LIMIT] = rows, state, limit
    return cursors


def _scan(
    machine: Machine,
    spans: Array,
    leave_open: bool,
    template: Template,
    out: Array,
    offsets: Array,
    refused: Array,
    cursors: Array,
) -> int:
    """Calls the kernel, and fills the cells that it asks for. Returns the end of the output."""
    scan = compiled_module("scan").scan
    rest = (*machine.fixed_tables, template.frame, template.opening, out, offsets, refused, cursors)
    while (lane := scan(spans, leave_open, machine.table, *rest)) != DONE:
        machine.learn(cursors.item(lane, STATE), cursors.item(lane, COLUMN))
    return cursors.item(-1, END)
