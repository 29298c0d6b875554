"""Reads a `tokenizer.json` into stages. Only ASCII reaches them, which makes the Unicode normalisers no-ops."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from tokenizers import Tokenizer

from ..policy import Policy
from .patterns import InexpressibleError, Pattern, escape, longest_of
from .stages import CUT, Find, Lowercase, SpelledWords, Stage, WholeWords

Spec = dict[str, Any]

UNICODE_ONLY = {"NFC", "NFD", "NFKC", "NFKD", "StripAccents"}


def build_stages(spec: Spec, backend: Tokenizer, policy: Policy) -> list[Stage]:
    """Raises InexpressibleError for a part that the stages do not cover."""
    return [
        *_added_tokens(spec, backend, policy, normalized=False),
        *_normalizer(spec["normalizer"]),
        *_added_tokens(spec, backend, policy, normalized=True),
        *_pre_tokenizer(spec["pre_tokenizer"]),
        *_model(spec["model"], backend, policy),
    ]


def _added_tokens(spec: Spec, backend: Tokenizer, policy: Policy, normalized: bool) -> Iterator[Stage]:
    tokens = [token for token in spec["added_tokens"] if token["normalized"] == normalized]
    normalize = backend.normalizer.normalize_str if normalized and backend.normalizer else str
    spellings = [normalize(token["content"]) for token in tokens]
    by_spelling, uses = dict(zip(spellings, tokens, strict=True)), Counter(spellings)

    def id_of_match(text: str) -> int:
        token = by_spelling[text]
        if token["lstrip"] or token["rstrip"] or token["single_word"] or uses[text] > 1:
            raise InexpressibleError("an added token that depends on its neighbours")
        return policy.special(token["content"], token["id"]) if token["special"] else token["id"]

    if tokens:
        yield Find(Pattern(longest_of(spellings)), keep_matches=False, id_of_match=id_of_match)


def _normalizer(spec: Spec | None) -> Iterator[Stage]:
    match spec:
        case {"type": "Sequence", "normalizers": parts}:
            for part in parts:
                yield from _normalizer(part)
        case {"type": "Lowercase"}:
            yield Lowercase()
        # Outputs are sized by the input, so text must not grow.
        case {"type": "Replace", "pattern": pattern, "content": content} if len(content) <= 1 and content.isascii():
            yield Find(_pattern(pattern), keep_matches=False, after=list(content))
        case {"type": kind} if kind not in UNICODE_ONLY:
            raise InexpressibleError(f"the normalizer {kind}")


def _pre_tokenizer(spec: Spec | None) -> Iterator[Stage]:
    match spec:
        case {"type": "Sequence", "pretokenizers": parts}:
            for part in parts:
                yield from _pre_tokenizer(part)
        case {"type": "Whitespace"}:
            yield _split(Pattern(r"\w+|[^\w\s]+"), keep_gaps=False)
        case {"type": "WhitespaceSplit"}:
            yield _split(Pattern(r"\s"), keep_matches=False)
        case {"type": "Digits", "individual_digits": individual}:
            yield _split(Pattern(r"\d" if individual else r"\d+"))
        case {"type": "Split", "behavior": "Isolated", "pattern": pattern}:
            yield _split(_pattern(pattern))
        case {"type": "Split", "behavior": "Removed", "pattern": pattern, "invert": invert}:
            yield _split(_pattern(pattern), keep_matches=invert, keep_gaps=not invert)
        case {"type": "Split", "behavior": "MergedWithPrevious", "pattern": pattern, "invert": False}:
            yield Find(_pattern(pattern), after=[CUT])
        case {"type": kind}:
            raise InexpressibleError(f"the pre-tokenizer {kind}")


def _model(spec: Spec, backend: Tokenizer, policy: Policy) -> Iterator[Stage]:
    unk_id = backend.model.token_to_id(spec["unk_token"]) if spec.get("unk_token") else None
    extras = ("merges", "fuse_unk", "byte_fallback", "ignore_merges", "continuing_subword_prefix", "end_of_word_suffix")
    if spec["type"] == "WordLevel":
        yield WholeWords(spec["vocab"], unk_id, policy)
    elif spec["type"] == "BPE" and unk_id is not None and not any(map(spec.get, extras)):
        yield _split(Pattern(r"[\s\S]"))
        yield WholeWords(spec["vocab"], unk_id, policy)
    elif spec["type"] == "WordPiece" and unk_id is not None:
        yield SpelledWords(backend.model, unk_id, policy)
    else:
        raise InexpressibleError(f"the model {spec['type']}")


def _split(pattern: Pattern, keep_matches: bool = True, keep_gaps: bool = True) -> Find:
    return Find(pattern, keep_matches, keep_gaps, before=[CUT], after=[CUT])


def _pattern(spec: dict[str, str]) -> Pattern:
    return Pattern(spec["Regex"] if "Regex" in spec else escape(spec["String"]))
