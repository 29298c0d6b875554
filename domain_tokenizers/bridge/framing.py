"""The start and end tokens that the template puts around a text."""

from collections.abc import Collection, Sequence

from tokenizers import Tokenizer, models, processors
from transformers import PreTrainedTokenizerFast

# A special token, or "$A" or "$B" for a text, with its token type.
type Piece = tuple[str, int]
FIRST, SECOND = "$A", "$B"
_TEXT_IDS = {FIRST: 2**31 - 2, SECOND: 2**31 - 1}


def read_template(backend: Tokenizer, pair: bool = False) -> list[Piece]:
    """Found by showing the post-processor one token for each text, so it holds for every kind."""
    probe = Tokenizer(models.WordLevel(_TEXT_IDS, FIRST))
    probe.post_processor = backend.post_processor
    shown = probe.encode(FIRST, SECOND if pair else None)
    return list(zip(shown.tokens, shown.type_ids, strict=True))


def write_template(backend: Tokenizer, single: Sequence[Piece], pair: Sequence[Piece]) -> None:
    specials = sorted({token for token, _ in (*single, *pair)} - _TEXT_IDS.keys())
    backend.post_processor = processors.TemplateProcessing(
        [f"{token}:{type_id}" for token, type_id in single],
        [f"{token}:{type_id}" for token, type_id in pair],
        [(token, backend.token_to_id(token)) for token in specials],
    )


def outer_tokens(backend: Tokenizer) -> tuple[str | None, str | None]:
    """The token that starts every text, and the one that ends it."""
    pieces = read_template(backend)
    start, end = (None if token == FIRST else token for token, _ in (pieces[0], pieces[-1]))
    return start, end


class Framing(PreTrainedTokenizerFast):
    """The stock setters rebuild the whole template from two flags. These change one end, and leave the rest."""

    @property
    def add_bos_token(self) -> bool:
        return outer_tokens(self._tokenizer)[0] is not None

    @add_bos_token.setter
    def add_bos_token(self, wanted: bool) -> None:
        if wanted != self.add_bos_token:
            self._set_outer_token(0, self._required("bos_token") if wanted else None)

    @property
    def add_eos_token(self) -> bool:
        return outer_tokens(self._tokenizer)[-1] is not None

    @add_eos_token.setter
    def add_eos_token(self, wanted: bool) -> None:
        if wanted != self.add_eos_token:
            self._set_outer_token(-1, self._required("eos_token") if wanted else None)

    def _follow_roles(self, changed: Collection[str]) -> None:
        """Where the start or the end token was named anew, the template takes it."""
        for end, role in ((0, "bos_token"), (-1, "eos_token")):
            if role in changed and outer_tokens(self._tokenizer)[end] not in (None, getattr(self, role)):
                self._set_outer_token(end, getattr(self, role))

    def _required(self, role: str) -> str:
        if (token := getattr(self, role)) is None:
            raise ValueError(f"this tokenizer has no {role}; name one with {role}=")
        return token

    def _set_outer_token(self, end: int, token: str | None) -> None:
        """Adds, replaces or removes the token at the start (`end` is 0) or at the end (-1)."""
        old = outer_tokens(self._tokenizer)[end]
        single, pair = read_template(self._tokenizer), read_template(self._tokenizer, pair=True)
        for pieces in (single, pair):
            outer, type_id = pieces[end]
            current = None if outer in _TEXT_IDS else outer
            # Some templates frame a pair differently from one text. That stays, unless the token is to go.
            if token is not None and current != old:
                continue
            if current is not None:
                del pieces[end]
            if token is not None:
                pieces.insert(0 if end == 0 else len(pieces), (token, type_id))
        write_template(self._tokenizer, single, pair)

    def _leave_texts_open(self, with_start: bool) -> None:
        """A start token if there is one, and no end token. A pair is a prompt and its answer, so nothing parts them."""
        pieces = read_template(self._tokenizer)
        opening = pieces[: [token for token, _ in pieces].index(FIRST)]
        if with_start and not opening and self.bos_token:
            opening = [(self.bos_token, 0)]
        write_template(self._tokenizer, [*opening, (FIRST, 0)], [*opening, (FIRST, 0), (SECOND, 1)])
