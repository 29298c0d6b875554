"""Texts -> ragged ids, by the kernels where they can and by the backend where they cannot."""

import json
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from ..errors import UnknownSymbolError
from .backend import MAX_TEXT_LENGTH, Backend, check_length
from .compile.patterns import InexpressibleError
from .compile.pipeline import View
from .compile.restate import Restater, second_pass_of
from .decoder import Decoder
from .fast.carry import Carry, OpenText
from .fast.route import BLOCK, Progress, Route, span_dtype
from .fast.tokens import Located, Tokens
from .policy import Policy
from .ragged import Array, Ragged, offsets_of
from .runtime import built_once, is_warm
from .spec import Spec, python_parts, serialized_without
from .template import BARE, Template, laid_out
from .texts import Texts

# From this length on, a text with characters beyond ASCII is worth stepping over them in Python.
LONG_TEXT = 1 << 14


class Engine:
    """Everything that is derived from a tokenizer. It is a snapshot: after a change, make a new one."""

    def __init__(self, tokenizer: Tokenizer, policy: Policy) -> None:
        self.policy = policy
        self.python_parts = python_parts(tokenizer)
        self.serialized = serialized_without(tokenizer, self.python_parts)
        self.spec: Spec = json.loads(self.serialized)
        self.backend = Backend(self.serialized, self.spec, policy, self.python_parts)
        self.vocab: dict[str, int] = self.backend.tokenizer.get_vocab()
        self.size = max(self.vocab.values(), default=0) + 1
        self.templates = {
            (pair, specials): Template(tokenizer.post_processor, pair, specials)
            for pair in (False, True)
            for specials in (False, True)
        }
        framing = [token_id for template in self.templates.values() for token_id in template.special_ids]
        self._highest_id = max([self.size - 1 + policy.spare_ids, *framing])
        self.dtype = np.min_scalar_type(self._highest_id)
        self.second_pass = second_pass_of(self.spec, self.backend.tokenizer, policy, self.size)
        self._routes: dict[View, Route | None] = {}
        self._uncovered: str | None = None
        self._remembered: dict[Hashable, Any] = {}
        route = self._route(View.IDS)
        self.machine = route.machine if route else None

    @property
    def fallback_reason(self) -> str | None:
        """Why every text goes to the backend, at the stock speed. None for a tokenizer that runs on the engine."""
        part = self._uncovered if self.machine is None else self.second_pass and self.second_pass.tables
        return f"The engine does not cover {part}." if isinstance(part, str) else None

    @built_once
    def decoder(self) -> Decoder:
        return Decoder(self.backend.tokenizer, self.spec, self.size, self.backend.unk_id)

    def remembered[T](self, key: Hashable, derive: Callable[[], T]) -> T:
        """What others derive from the tokenizer holds as long as this snapshot does."""
        if key not in self._remembered:
            self._remembered.setdefault(key, derive())
        return self._remembered[key]

    def encode(self, texts: Texts, add_special_tokens: bool = False, carry: Carry | None = None) -> Ragged:
        template = self.templates[False, add_special_tokens]
        if carry and (carry.is_open or carry.text):
            return self._in_pieces(texts, template, View.IDS, carry).rows
        if template.is_frame:
            return self.tokens(texts, template).rows
        return template.around(self.tokens(texts).rows)

    def locate(self, texts: Texts, add_special_tokens: bool = False, carry: Carry | None = None) -> Located:
        """The ids, and the characters of its text that each stands for. The template's tokens get (0, 0).

        Under a carry, places count from the start of the whole text.
        """
        template = self.templates[False, add_special_tokens]
        if carry and (carry.is_open or carry.text):
            tokens = self._in_pieces(texts, template, View.TRUE_PLACES, carry)
        else:
            tokens = _framed(self.tokens(texts, view=View.TRUE_PLACES), template)
        return Located(tokens.rows, *tokens.columns[1].T)

    def encode_short(self, text: str, add_special_tokens: bool) -> list[int] | None:
        """One text without NumPy or Numba. None if it needs more."""
        template = self.templates[False, add_special_tokens]
        if self.machine is None or not template.is_frame:
            return None
        if self.second_pass and (is_warm() or not text.isascii()):
            return None
        ids = self.backend.encode([text], [0])[0] if self.second_pass else self.machine.walk(text)
        return None if ids is None else template.before + ids + template.after

    def tokens(self, texts: Texts, template: Template = BARE, view: View = View.IDS) -> Tokens:
        """Whole texts, each inside the template's frame. Places go only with the bare template."""
        route = self._route(view)
        # The backend cannot tell where a replaced run began, so true places are always worth the kernels.
        work = 0 if is_warm() or not self.second_pass else BLOCK if view is View.TRUE_PLACES else texts.size()
        if route and route.can_take(work):
            tokens, refused = route.run(texts, template)
            if not len(refused):
                return tokens
        else:
            route, refused = None, np.arange(len(texts))
            frames = np.tile(template.frame, len(texts)).astype(self.dtype)
            tokens = Tokens((frames, *self._nothing(view).columns[1:]), offsets_of([len(template.frame)] * len(texts)))
        return tokens.with_rows_filled(refused, template.opening, self._refused(texts, refused.tolist(), route, view))

    def _route(self, view: View) -> Route | None:
        if view not in self._routes:
            try:
                for name in self.python_parts.keys() - {"decoder"}:
                    raise InexpressibleError(f"a {name.replace('_', '-')} that is written in Python")
                restater = Restater(self.spec, self.backend.tokenizer, self.policy, view)
                self._routes[view] = Route(restater.pipeline(self.second_pass, self._highest_id))
            except (InexpressibleError, RecursionError) as error:
                self._routes[view] = None
                self._uncovered = str(error) if isinstance(error, InexpressibleError) else "so long a token or regex"
        return self._routes[view]

    def _refused(self, texts: Texts, rows: list[int], route: Route | None, view: View) -> Tokens:
        """The rows that the kernel left. Most have a character beyond ASCII, which the route can take more slowly."""
        strings, retried = [texts[row] for row in rows], {}
        for index, text in enumerate(strings if route and view is not View.STOCK_PLACES else ()):
            is_worth_it = not text.isascii() and (len(text) >= LONG_TEXT or view is View.TRUE_PLACES)
            if route and is_worth_it and (tokens := route.resume(Progress(), text, is_last=True)):
                retried[index], strings[index] = tokens, ""
        found = self._by_backend(strings, [texts.number(row) for row in rows], view)
        if not retried:
            return found
        return found.with_rows_filled(np.array(list(retried)), 0, Tokens.joined(list(retried.values())))

    def _by_backend(self, texts: list[str], rows: list[int], view: View) -> Tokens:
        if texts and len(longest := max(texts, key=len)) > MAX_TEXT_LENGTH:
            check_length(len(longest), rows[texts.index(longest)], self.fallback_reason)
        if view is View.IDS:
            ids, offsets = Ragged.from_rows(self.backend.encode(texts, rows), self.dtype)
            return Tokens((ids,), offsets)
        placed = self.backend.place(texts, rows, as_stock=view is View.STOCK_PLACES)
        table = np.array([token for row in placed for token in row], np.int64).reshape(-1, 4)
        columns = table[:, 0].astype(self.dtype), table[:, 1:3].astype(span_dtype(view)), table[:, 3].astype(np.uint32)
        return Tokens(columns, offsets_of([len(row) for row in placed]))

    def _nothing(self, view: View) -> Tokens:
        return Tokens.of_one_row(self._by_backend([], [], view).columns)

    def _in_pieces(self, texts: Texts, template: Template, view: View, carry: Carry) -> Tokens:
        if not template.is_frame:
            raise ValueError("a template that repeats or omits its text cannot frame a text that arrives in pieces")
        count, parts = len(texts), []
        first_whole = min(count, carry.text is not None)
        last_whole = max(first_whole, count - carry.is_open)
        if first_whole:
            is_last = count > 1 or not carry.is_open
            parts.append(_framed(self._piece(texts, 0, is_last, view, carry), template, opens=False, closes=is_last))
        if first_whole < last_whole or not count:
            parts.append(_framed(self.tokens(texts.between(first_whole, last_whole), view=view), template))
        if last_whole < count:
            parts.append(_framed(self._piece(texts, count - 1, False, view, carry), template, closes=False))
        return Tokens.joined(parts)

    def _piece(self, texts: Texts, row: int, is_last: bool, view: View, carry: Carry) -> Tokens:
        text, number = carry.text or OpenText(self._route(view)), texts.number(row)
        carry.text = None if is_last else text
        if tokens := text.add(texts.piece(row), is_last, number):
            return tokens
        check_length(text.length, number, self.fallback_reason)
        if not is_last:
            return self._nothing(view)
        try:
            whole = self._by_backend(["".join(text.pieces)], [number], view)
        except UnknownSymbolError as error:
            # As for every error of a call, the position counts from the start of the text that it was given.
            position = error.position - text.length + len(text.pieces[-1])
            raise UnknownSymbolError(error.symbol, number, position, error.advice) from None
        return Tokens.of_one_row([column[text.tokens_given :] for column in whole.columns])


def _framed(tokens: Tokens, template: Template, opens: bool = True, closes: bool = True) -> Tokens:
    """The ids and spans, with the template's tokens before the text, after it, or both."""
    if template.is_frame and not template.special_ids:
        return Tokens(tokens.columns[:2], tokens.offsets)
    kept = slice(0 if opens else template.opening, None if closes else template.opening + 1)

    def framed(values: Array, field: str) -> Ragged:
        return laid_out(Ragged(values, tokens.offsets), template.slots[field][kept])

    ids, offsets = framed(tokens.columns[0], "input_ids")
    spans = [np.stack([framed(side, "offset_mapping").ids for side in both.T], 1) for both in tokens.columns[1:2]]
    return Tokens((ids, *spans), offsets)
