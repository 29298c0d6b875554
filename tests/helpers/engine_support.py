"""What the engine's tests share: texts, tokenizers, and comparisons with the backend."""

import random
from contextlib import contextmanager
from itertools import pairwise

import pyarrow as pa
import pytest
from hypothesis import strategies as st
from support import compiled, stock_twin
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers

import domain_tokenizers as dt
from domain_tokenizers.bridge import lazy
from domain_tokenizers.bridge.encoding import EncodingOnEngine
from domain_tokenizers.engine import Carry, Policy
from domain_tokenizers.engine.backend import Backend
from domain_tokenizers.engine.texts import Texts


def texts_for(tokenizer, clean=False):
    vocab = sorted(tokenizer.get_vocab(), key=tokenizer.get_vocab().get)
    tokens = st.sampled_from(vocab[:130] + vocab[-20:])
    if clean:
        return st.lists(tokens, max_size=9).map(" ".join)
    pieces = st.one_of(
        tokens,
        tokens,
        tokens.map(str.swapcase),
        tokens.map(lambda token: token[:-1]),
        st.characters(max_codepoint=127),
        st.sampled_from([" ", "\n", "\r\n", "\0", "\x1c", "ACGTacgtNu" * 4, "MKTAYIAKQ" * 4]),
    )
    ascii_text = st.lists(pieces, max_size=14).map("".join)
    return ascii_text | ascii_text | st.tuples(ascii_text, st.text(max_size=3), ascii_text).map("".join)


def assert_same_ids(tokenizer, texts):
    oracle = stock_twin(tokenizer)
    try:
        ids = tokenizer(texts)["input_ids"]
    except dt.UnknownSymbolError as error:
        text = texts[error.row]
        assert text[error.position :].startswith(error.symbol)
        if isinstance(tokenizer, dt.DPLM2Tokenizer):
            assert error.symbol.isdigit() and tokenizer.unk_token_id in oracle(text)["input_ids"]
        else:
            with pytest.raises(Exception, match="Missing"):
                oracle(text)
        return
    assert ids == oracle(texts)["input_ids"]
    assert ids == tokenizer.encode_ragged(texts).tolist()
    assert ids[0] == tokenizer(texts[0])["input_ids"]


OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "add_special_tokens": st.booleans(),
        "padding": st.sampled_from([True, True, False, "max_length"]),
        "truncation": st.sampled_from([True, True, False, "only_first", "only_second"]),
        "max_length": st.integers(0, 16),
        "pad_to_multiple_of": st.sampled_from([1, 2, 8]),
        "padding_side": st.sampled_from(["left", "right"]),
        "return_tensors": st.sampled_from(["np", "pt"]),
        "return_token_type_ids": st.booleans(),
        "return_attention_mask": st.booleans(),
        "return_special_tokens_mask": st.booleans(),
        "return_length": st.booleans(),
        "return_offsets_mapping": st.booleans(),
        "return_overflowing_tokens": st.booleans(),
    },
)


def comparable(batch):
    return [
        (name, isinstance(value, list), str(getattr(value, "dtype", "")), _lists(value), getattr(value, "shape", None))
        for name, value in batch.items()
    ]


def _lists(value):
    value = value.tolist() if hasattr(value, "tolist") else value
    return [_lists(item) for item in value] if isinstance(value, list) else value


def assert_same_outcome(ours, stock):
    try:
        expected = stock()
    except Exception as error:
        with pytest.raises(type(error)):
            ours()
        return None, None
    batch = ours()
    assert comparable(batch) == comparable(expected)
    return batch, expected


ATOMS = st.sampled_from(["a", "b", "c", "[ab]", "[^a]", ".", r"\s", r"\w", "(?!b)", "]"])
REGEXES = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.tuples(inner, inner).map("".join),
        st.tuples(inner, inner).map("(?:{0[0]}|{0[1]})".format),
        st.tuples(inner, st.sampled_from(["?", "+", "*", "{2}", "{1,3}", "+?", "*?", "??", "{1,3}?"])).map(
            "({0[0]}){0[1]}".format
        ),
    ),
    max_leaves=5,
)


@contextmanager
def kernel_only():
    """Holds the process to the kernels, and fails if the backend is asked for a text's tokens."""
    with compiled(), pytest.MonkeyPatch.context() as patch:

        def encodings(self, texts, rows):
            assert not any(texts), f"the backend was asked about {texts!r:.200}"
            return [(text, self.tokenizer.encode(text), []) for text in texts]

        patch.setattr(Backend, "_encodings", encodings)
        patch.setattr(lazy, "stock_encodings", None)
        patch.setattr(EncodingOnEngine, "_encode_by_backend", None)
        yield


class Marking(Policy):
    """Gives dropped characters the id after the vocabulary."""

    def __init__(self, backend):
        super().__init__(spare_ids=1)
        self.mark = max(backend.get_vocab().values()) + 1

    def dropped(self, piece):
        return self.mark


def in_pieces(call, text, cuts, **options):
    """The results of `call` on each piece of a text, or of its bytes."""
    carry, results = Carry(), []
    for index, (start, end) in enumerate(pairwise([0, *sorted(cuts), len(text)])):
        carry.is_open = index < len(cuts)
        piece = text[start:end]
        batch = pa.array([piece]) if index % 2 else [piece]
        results.append(call(Texts.of(batch), carry=carry, **options))
    return results


def random_merges(generator, letters, count):
    """Vocabulary and merges, among them some that no text reaches and some that spell one token in two ways."""
    tokens, merges = list(letters), []
    for _ in range(count):
        left, right = (tokens[int(generator.random() ** 2 * len(tokens))] for _ in range(2))
        merges.append((left, right))
        tokens += [left + right] * (left + right not in tokens)
    return tokens, list(dict.fromkeys(merges))


@st.composite
def bpe_tokenizers(draw, most_merges=40):
    generator = random.Random(draw(st.integers(0, 10**6)))
    letters = draw(st.sampled_from(["a", "ab", "abc", "abc\u0120"]))
    tokens, merges = random_merges(generator, letters, draw(st.integers(0, most_merges)))
    vocab = {token: index for index, token in enumerate(["<unk>", "", "]", "\u00c3", *tokens])}
    unk_token = draw(st.sampled_from(["<unk>", None]))
    return Tokenizer(models.BPE(vocab, merges, unk_token=unk_token, fuse_unk=draw(st.booleans())))


def _lookups():
    words = ["<unk>", "a", "b", "c", "e", "\u00e9", "aa", "ab", "ba", "abc", "]", " ", "\u0120", "\u0120a"]
    pieces = [*words, "##a", "##bc", "##c"]
    vocab, piece_vocab = ({word: index for index, word in enumerate(tokens)} for tokens in (words, pieces))
    return [
        models.WordLevel(vocab, "<unk>"),
        models.WordPiece(vocab, unk_token="<unk>", max_input_chars_per_word=2),
        models.WordPiece(piece_vocab, unk_token="<unk>", max_input_chars_per_word=6),
    ]


NORMALIZERS = [
    normalizers.Lowercase(),
    normalizers.NFC(),
    normalizers.NFKD(),
    normalizers.Strip(),
    normalizers.Strip(left=False),
    normalizers.BertNormalizer(),
    normalizers.Replace("A", "b"),
    normalizers.Replace("c", "ab"),
    normalizers.Replace("bb", "ca"),
    normalizers.Replace(Regex("a{3,}"), "c"),
    normalizers.Replace(Regex(r"\s"), ""),
]
PRE_TOKENIZERS = [
    pre_tokenizers.Whitespace(),
    pre_tokenizers.WhitespaceSplit(),
    pre_tokenizers.BertPreTokenizer(),
    pre_tokenizers.Digits(),
    pre_tokenizers.Digits(individual_digits=True),
    pre_tokenizers.Punctuation("contiguous"),
    pre_tokenizers.Punctuation("removed"),
    pre_tokenizers.CharDelimiterSplit("c"),
    pre_tokenizers.FixedLength(3),
    pre_tokenizers.Split(Regex(r"\[.*?]|[ab]{2}|a"), "removed", invert=True),
    pre_tokenizers.Split(Regex(r"\[[^\]]+]|\w"), "isolated"),
    pre_tokenizers.Split(Regex("ab?"), "contiguous"),
    pre_tokenizers.Split("b", "merged_with_next"),
    pre_tokenizers.ByteLevel(add_prefix_space=False),
    pre_tokenizers.ByteLevel(add_prefix_space=True),
    pre_tokenizers.ByteLevel(add_prefix_space=True, use_regex=False),
]
ADDED = [
    AddedToken("<s>", special=True),
    AddedToken("<m>", lstrip=True, special=True),
    AddedToken("<r>", rstrip=True, normalized=False),
    AddedToken("cc", normalized=False),
]
_FRAGMENTS = [*"aaabbbcA  \n[]1?'\0", "aaaa", "ab", "'s", "<s>", "<m>", "<r>"]
_BEYOND_ASCII = [
    "\u00a0",
    "\u00e9",
    "e\u0301",
    "\u0301",
    "\u4e2d",
    "\u00b2",
    "\u0130",
    "\ufb01",
    "\U0001f9ec",
    "\u2003",
]
ASCII_TEXTS = st.lists(st.sampled_from(_FRAGMENTS), max_size=20).map("".join)
TEXTS = st.lists(st.sampled_from(_FRAGMENTS * 2 + _BEYOND_ASCII) | ASCII_TEXTS, max_size=8).map("".join)


@st.composite
def pipelines(draw):
    """Tokenizers of parts that the engine covers."""
    backend = draw(bpe_tokenizers(12) | st.sampled_from(_lookups()).map(Tokenizer))
    backend.normalizer = normalizers.Sequence(draw(st.lists(st.sampled_from(NORMALIZERS), max_size=2)))
    backend.pre_tokenizer = pre_tokenizers.Sequence(draw(st.lists(st.sampled_from(PRE_TOKENIZERS), max_size=2)))
    backend.add_tokens(draw(st.lists(st.sampled_from(ADDED), max_size=3, unique_by=str)))
    return Tokenizer.from_str(backend.to_str())


def stock_ids(backend, texts):
    return [backend.encode(text, add_special_tokens=False).ids for text in texts]
