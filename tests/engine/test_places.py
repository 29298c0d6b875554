"""Where each token stands in its text, and what was dropped."""

from engine_support import TEXTS, Marking, in_pieces, kernel_only, pipelines
from hypothesis import assume, given
from hypothesis import strategies as st
from support import compiled
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

from domain_tokenizers.engine import Engine, Policy, runtime
from domain_tokenizers.engine.texts import Texts


def places(*parts):
    return [token for rows, starts, ends in parts for token in zip(rows.ids.tolist(), starts, ends, strict=True)]


def by_backend(engine, text):
    return [token[:3] for token in engine.backend.place([text], [0], as_stock=False)[0]]


@given(backend=pipelines(), data=st.data(), use_kernels=st.booleans())
def test_places_equal_the_backends_whole_and_in_pieces(backend, data, use_kernels):
    # The backend puts a replacement at the end of its match, and counts the spaces that an added token strips.
    backend.normalizer = data.draw(st.sampled_from([None, normalizers.Strip(), normalizers.Replace(" ", "")]))
    engine = Engine(backend, Policy())
    for text in data.draw(st.lists(TEXTS.map(lambda text: text.replace("<", "")), min_size=3, max_size=3)):
        cuts = data.draw(st.lists(st.integers(0, len(text.encode())), min_size=1, max_size=4))
        with compiled(use_kernels):
            assert places(engine.locate(Texts([text]))) == by_backend(engine, text)
            assert places(*in_pieces(engine.locate, text.encode(), cuts)) == by_backend(engine, text)


def dropping_bpe():
    backend = Tokenizer(models.BPE({"C": 0, "O": 1, "CO": 2, "-": 3}, [("C", "O")]))
    backend.normalizer = normalizers.Replace(Regex("N{3,}"), "-")
    backend.post_processor = processors.BertProcessing(("]", 9), ("[", 8))
    return backend


def test_places_are_true_after_drops_and_replacements():
    with kernel_only():
        located = Engine(dropping_bpe(), Policy()).locate(Texts(["ClClONNNNC", "\u00e9O"]), add_special_tokens=True)
    assert located.rows.tolist() == [[8, 0, 2, 3, 0, 9], [8, 1, 9]]
    assert located.starts.tolist() == [0, 0, 2, 5, 9, 0, 0, 1, 0]
    assert located.ends.tolist() == [0, 1, 5, 9, 10, 0, 0, 2, 0]


def test_the_first_call_places_a_run_as_later_ones_do(monkeypatch):
    monkeypatch.setattr(runtime, "_interpreted_work", 0)
    assert places(Engine(dropping_bpe(), Policy()).locate(Texts(["CNNNN"]))) == [(0, 0, 1), (3, 1, 5)]


def test_places_are_true_off_the_engine_too():
    backend = dropping_bpe()
    backend.pre_tokenizer = pre_tokenizers.Split(Regex("^x"), "removed")
    engine = Engine(backend, Policy())
    assert engine.fallback_reason
    assert places(engine.locate(Texts(["xClClO"]))) == [(0, 1, 2), (2, 3, 6)]


def test_dropped_characters_are_marked():
    backend = dropping_bpe()
    backend.pre_tokenizer = pre_tokenizers.Split("x", "removed")
    engine, text = Engine(backend, Marking(backend)), "Cl xONNNN"
    with kernel_only():
        assert engine.encode(Texts([text])).tolist() == [[0, 4, 4, 1, 3]]
    assert list(engine.backend.unknowns(text)) == [(1, 1, "l", 4), (1, 3, "x", 4)]


def test_unknown_words_get_the_policys_ids():
    class ByFirstLetter(Policy):
        def unknown(self, piece, unk_id):
            return 3 + "AN".index(piece)

    backend = Tokenizer(models.WordPiece({"?": 0, "A": 1, "##A": 2}, unk_token="?"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    with kernel_only():
        located = Engine(backend, ByFirstLetter(spare_ids=2)).locate(Texts(["AAN AA NA"]))
    assert places(located) == [(3, 0, 3), (1, 4, 5), (2, 5, 6), (4, 7, 9)]


@given(backend=pipelines(), texts=st.lists(TEXTS, min_size=3, max_size=3))
def test_the_kernel_marks_what_the_backend_marks(backend, texts):
    backend.normalizer = None
    # After ByteLevel, a later splitter would drop bytes and not characters.
    assume(
        "ByteLevel" not in str(backend.pre_tokenizer) or len(backend.pre_tokenizer.__getstate__().split(b"type")) < 4
    )
    engine = Engine(backend, policy := Marking(backend))
    for text in filter(str.isascii, texts):
        with compiled():
            marked = [start for token_id, start, _ in places(engine.locate(Texts([text]))) if token_id == policy.mark]
            assert engine.encode(Texts([text])).ids.tolist().count(policy.mark) == len(marked)
        assert marked == [found.position for found in engine.backend.unknowns(text) if found.token_id == policy.mark]
