"""Models that must see more of a text than a state can hold. The machine writes symbols, and these make ids of them."""

from typing import NamedTuple

import numpy as np

from ..compile.merges import MergeTables
from ..compile.pipeline import Pipeline
from ..compile.stages import Mark
from ..compile.word_pieces import PieceTables, WordPieces
from ..ragged import Array, Ragged
from ..runtime import compiled_module
from ..template import Template

NO_SIZES = np.empty(0, np.uint32)


class Passed(NamedTuple):
    """The ids, how many symbols each has if places are wanted, and how many symbols no further text can change."""

    rows: Ragged
    sizes: Array
    settled: int


def run_second_pass(pipeline: Pipeline, symbols: Ragged, template: Template, is_open: bool) -> Passed:
    model = pipeline.second_pass
    tables = model.tables if model else None
    if isinstance(tables, MergeTables):
        return _merge(tables, pipeline, symbols, template, is_open)
    assert isinstance(model, WordPieces) and isinstance(tables, PieceTables)
    passed = _spell_words(model, tables, pipeline, symbols, is_open)
    return passed._replace(rows=template.around(passed.rows)) if template.special_ids else passed


def _merge(tables: MergeTables, pipeline: Pipeline, symbols: Ragged, template: Template, is_open: bool) -> Passed:
    kernels, (codes, offsets) = compiled_module("merge"), symbols
    search = (tables.columns, tables.steps, tables.rules, tables.candidates, tables.longest)
    last = kernels.find_last_tokens(codes, *search)
    if is_open:
        offsets = np.array([0, kernels.settled_end(last, tables.lengths, tables.longest)])
    out = np.empty(len(codes) + (len(offsets) - 1) * len(template.frame) + 1, pipeline.id_dtype)
    sizes, bounds = np.empty(len(out), np.uint32) if pipeline.has_places else NO_SIZES, np.empty_like(offsets)
    spelling = (tables.lengths, tables.ids, tables.symbol_ids)
    kernels.read_back(codes, offsets, last, *spelling, template.frame, template.opening, out, bounds, sizes)
    start = bounds.item(0)
    return Passed(Ragged(out[start:].copy(), bounds - start), sizes[start:], offsets.item(-1))


def _spell_words(model: WordPieces, tables: PieceTables, pipeline: Pipeline, symbols: Ragged, is_open: bool) -> Passed:
    codes, offsets = symbols
    if is_open:
        offsets = np.array([0, np.flatnonzero(codes == Mark.WORD.value).max(initial=-1) + 1])
    out, sizes = np.empty(len(codes), pipeline.id_dtype), np.empty(len(codes), np.uint32)
    bounds, unknowns = np.zeros_like(offsets), np.empty((len(codes), 2), np.int64)
    count = compiled_module("word_pieces").spell_words(codes, offsets, *tables, out, bounds, sizes, unknowns)
    for token, start in unknowns[:count].tolist() if model.policy.spare_ids else ():
        out[token] = model.id_of_unknown(codes[start : start + int(sizes[token])], tables.unk_id)

    # Of an open word that is too long to be known, only so much need be kept as shows that.
    settled, enough = offsets.item(-1), tables.longest_word + model.policy.detail
    if len(codes) - settled > enough:
        codes[-enough:], settled = codes[settled : settled + enough].copy(), len(codes) - enough
    return Passed(Ragged(out[: bounds[-1]].copy(), bounds), sizes, settled)
