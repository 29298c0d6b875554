"""Reads a `tokenizer.json` into stages."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from tokenizers import Tokenizer, normalizers

from ...errors import clip
from ..policy import Policy
from ..spec import Spec, parts_of, with_only
from .merges import Merges
from .models import Characters, SpelledWords, Symbols, WholeWords
from .patterns import InexpressibleError, Pattern, escape, is_one_character, longest_of
from .pipeline import Pipeline, SecondPass, View
from .stages import AddedTokens, Item, Mark, PrefixSpace, Replace, Split, SplitByKind, Stage, Strip, ToBytes, Translate
from .word_pieces import WordPieces

COMPOSING = {"NFC", "NFKC"}
UNICODE_FORMS = {*COMPOSING, "NFD", "NFKD", "BertNormalizer"}
BY_CHARACTER = {*UNICODE_FORMS, "Lowercase", "StripAccents", "Nmt"}
BYTE_LEVEL_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
UNCOVERED_BPE_OPTIONS = ("dropout", "ignore_merges", "continuing_subword_prefix", "end_of_word_suffix")
# Outputs are sized by the input, times this at most.
MAX_GROWTH = 64


def second_pass_of(spec: Spec, backend: Tokenizer, policy: Policy, size: int) -> SecondPass | None:
    model = spec["model"]
    other_ids = [backend.token_to_id(token["content"]) for token in spec["added_tokens"]]
    other_ids += range(size, size + policy.spare_ids)
    if model["type"] == "BPE" and model["merges"]:
        unk_id = model["vocab"].get(model["unk_token"], 0)
        return Merges(backend.model, model["vocab"], model["merges"], [*other_ids, unk_id])
    # A splitting rule leaves few distinct pieces, which the machine spells faster by itself.
    has_rule = any(part["type"] in ("Split", "FixedLength") for part in parts_of(spec["pre_tokenizer"]))
    if _spells_words(model) and model["unk_token"] in model["vocab"] and not (has_rule or policy.refused_starts):
        return WordPieces(model, other_ids, policy)
    return None


def _spells_words(model: Spec) -> bool:
    prefix = model.get("continuing_subword_prefix")
    return model["type"] == "WordPiece" and any(token.startswith(prefix) for token in model["vocab"])


@dataclass
class Restater:
    """Raises InexpressibleError for a part that the stages do not cover."""

    spec: Spec
    backend: Tokenizer
    policy: Policy
    view: View

    def pipeline(self, second_pass: SecondPass | None, highest_id: int) -> Pipeline:
        stages = [
            *self._added_tokens(normalized=False),
            *self._normalizers(),
            *self._added_tokens(normalized=True),
            *(stage for part in parts_of(self.spec["pre_tokenizer"]) for stage in self._pre_tokenizer(part)),
            Symbols(second_pass.codes) if isinstance(second_pass, WordPieces) else self._model(self.spec["model"]),
        ]
        characters = [token for token in self.spec["model"]["vocab"] if len(token) == 1 and token.isascii()]
        composes = any(part["type"] in COMPOSING for part in parts_of(self.spec["normalizer"]))
        tokens = [*self.spec["model"]["vocab"], *(token["content"] for token in self.spec["added_tokens"])]
        may_learn_ahead = not self.policy.spare_ids
        pipeline = Pipeline(stages, second_pass, self.view, highest_id, characters, tokens, composes, may_learn_ahead)
        if pipeline.growth > MAX_GROWTH:
            raise InexpressibleError("a normalizer that makes text many times longer")
        return pipeline

    def _added_tokens(self, normalized: bool) -> Iterator[Stage]:
        tokens = [token for token in self.spec["added_tokens"] if token["normalized"] == normalized]
        normalize = self.backend.normalizer.normalize_str if normalized and self.backend.normalizer else str
        spellings = [normalize(token["content"]) for token in tokens]
        by_spelling, uses = dict(zip(spellings, tokens, strict=True)), Counter(spellings)
        if not tokens:
            return
        stripping = {spelling for spelling, token in by_spelling.items() if token["lstrip"] or token["rstrip"]}
        # The backend strips after it has matched. That is the same as matching the spaces too, except for these.
        has_spaces = any(spelling != spelling.strip() for spelling in spellings)
        prefixes = {spelling[:end] for spelling in spellings for end in range(len(spelling))} if stripping else set()
        unsure = stripping if has_spaces else stripping & prefixes

        def items_of_match(text: str) -> list[Item]:
            spelling = text if text in by_spelling else normalizers.Strip().normalize_str(text)
            token = by_spelling.get(spelling)
            if token is None or token["single_word"] or uses[spelling] > 1 or spelling in unsure:
                raise InexpressibleError("an added token that depends on its neighbours")
            if spelling != text and self.view is View.STOCK_PLACES:
                raise InexpressibleError("an added token whose offsets take in spaces")
            token_id = self.policy.special(token["content"], token["id"]) if token["special"] else token["id"]
            before, _, after = text.partition(spelling)
            marks = [Mark.DROP] * len(before) + [Mark.PART] * len(spelling) + [Mark.DROP] * len(after)
            return [*marks, token_id, Mark.WORD]

        def sides(spelling: str) -> tuple[str, str]:
            return r"\s*" * by_spelling[spelling]["lstrip"], r"\s*" * by_spelling[spelling]["rstrip"]

        groups = groupby(sorted(spellings, key=sides, reverse=True), key=sides)
        choices = [before + longest_of(group) + after for (before, after), group in groups]
        yield AddedTokens(Pattern("|".join(choices)), items_of_match)

    def _normalizers(self) -> Iterator[Stage]:
        for by_character, group in groupby(parts_of(self.spec["normalizer"]), key=_goes_by_character):
            parts = list(group)
            if by_character:
                normalizer = with_only(normalizer={"type": "Sequence", "normalizers": parts}).normalizer
                yield Translate(normalizer, any(part["type"] in UNICODE_FORMS for part in parts))
            else:
                yield from map(self._normalizer, parts)

    def _normalizer(self, part: Spec) -> Stage:
        match part:
            case {"type": "Strip", "strip_left": left, "strip_right": right}:
                return Strip(left, right)
            case {"type": "Replace", "pattern": pattern, "content": content}:
                filler = Mark.LEAD if self.view is View.TRUE_PLACES else Mark.DROP
                return Replace(Pattern(_regex(pattern)), content, len(pattern.get("String", ".")), filler)
        raise InexpressibleError(f"the normalizer {part['type']}")

    def _pre_tokenizer(self, part: Spec) -> Iterator[Stage]:
        policy = self.policy
        match part:
            case {"type": "Whitespace" | "WhitespaceSplit" | "BertPreTokenizer" | "Digits"} | {
                "type": "Punctuation",
                "behavior": "Isolated" | "Removed" | "Contiguous",
            }:
                yield SplitByKind(cache(with_only(pre_tokenizer=part).pre_tokenizer.pre_tokenize_str), policy)
            case {"type": "ByteLevel"}:
                yield from [PrefixSpace()] * part["add_prefix_space"]
                yield from [Split(Pattern(BYTE_LEVEL_WORDS), policy)] * part["use_regex"]
                yield ToBytes()
            case {"type": "FixedLength", "length": length}:
                yield Split(Pattern(rf"[\s\S]{{1,{length}}}"), policy)
            case {"type": "CharDelimiterSplit", "delimiter": delimiter}:
                yield Split(Pattern(escape(delimiter)), policy, keep_matches=False)
            case {"type": "Split", "behavior": "Isolated", "pattern": pattern}:
                yield Split(Pattern(_regex(pattern)), policy)
            case {"type": "Split", "behavior": "Contiguous", "pattern": pattern}:
                yield Split(Pattern(f"(?:{_regex(pattern)})+"), policy)
            case {"type": "Split", "behavior": "Removed", "pattern": pattern, "invert": invert}:
                yield Split(Pattern(_regex(pattern)), policy, keep_matches=invert, keep_gaps=not invert)
            case {"type": "Split", "behavior": "MergedWithPrevious", "pattern": pattern, "invert": False}:
                yield Split(Pattern(_regex(pattern)), policy, cut_before=False)
            case {"type": "Split", "behavior": "MergedWithNext", "pattern": pattern, "invert": False}:
                yield Split(Pattern(_regex(pattern)), policy, cut_after=False)
            case {"type": kind, "behavior": behavior}:
                raise InexpressibleError(f"the pre-tokenizer {kind} in this form of the behavior {behavior}")
            case {"type": kind}:
                raise InexpressibleError(f"the pre-tokenizer {kind}")

    def _model(self, model: Spec) -> Stage:
        if model["type"] not in ("WordLevel", "WordPiece", "BPE"):
            raise InexpressibleError(f"the model {model['type']}")
        vocab, unk_token = model["vocab"], model["unk_token"]
        unk_id = vocab.get(unk_token)
        if model["type"] == "WordLevel":
            return WholeWords(vocab, unk_id, self.policy)
        if model["type"] == "WordPiece":
            if _spells_words(model):
                if unk_id is None:
                    raise InexpressibleError("a WordPiece model without its unknown token")
                return SpelledWords(vocab, unk_id, self.policy, self.backend.model)
            known = {token: vocab[token] for token in vocab if len(token) <= model["max_input_chars_per_word"]}
            return WholeWords(known, unk_id, self.policy)

        for option in filter(model.get, UNCOVERED_BPE_OPTIONS):
            raise InexpressibleError(f"a BPE model with {option}")
        if unk_token is not None and len(unk_token) != 1 and any(unk_token in pair for pair in model["merges"]):
            raise InexpressibleError(f"a BPE model that merges its unknown token {clip(unk_token)}")
        return Characters(
            vocab,
            unk_id,
            self.policy,
            drops_unknowns=unk_token is None,
            fuses_unknowns=model["fuse_unk"],
            has_byte_fallback=model["byte_fallback"],
            ends_words=bool(model["merges"]) or self.view is not View.IDS,
            drops_late=self.view is View.STOCK_PLACES,
        )


def _goes_by_character(part: Spec) -> bool:
    return part["type"] in BY_CHARACTER or (part["type"] == "Replace" and is_one_character(_regex(part["pattern"])))


def _regex(pattern: dict[str, str]) -> str:
    return pattern["Regex"] if "Regex" in pattern else escape(pattern["String"])
