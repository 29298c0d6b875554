"""Checkpoints that no recipe knows, fine-tuned copies, and what is refused."""

import itertools
import json
import random
from pydoc_data.topics import topics

import pytest
from support import run_python
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoTokenizer, BertTokenizer, EsmTokenizer, PreTrainedTokenizerFast

import domain_tokenizers as dt

RANDOM = random.Random(0)
ALPHABETS = {
    dt.DnaTokenizer: "ACGT",
    dt.ProteinTokenizer: "ACDEFGHIKLMNPQRSTVWY",
    dt.SmilesTokenizer: ["C", "CC", "c1ccccc1", "N", "O", "(=O)", "Cl", "[nH]"],
}
CORPORA = {cls: ["".join(RANDOM.choices(parts, k=40)) for _ in range(100)] for cls, parts in ALPHABETS.items()}
ENGLISH = topics["execmodel"].splitlines()
BERT_SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def trained(kind, corpus):
    options = {"vocab_size": 400, "special_tokens": BERT_SPECIALS, "show_progress": False}
    model, trainer, pre_tokenizer, decoder = {
        "bytes": (
            models.BPE(),
            trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options),
            pre_tokenizers.ByteLevel(add_prefix_space=False),
            decoders.ByteLevel(),
        ),
        "unigram": (
            models.Unigram(),
            trainers.UnigramTrainer(unk_token="[UNK]", **options),
            pre_tokenizers.Metaspace(),
            decoders.Metaspace(),
        ),
        "wordpiece": (
            models.WordPiece(max_input_chars_per_word=1000),
            trainers.WordPieceTrainer(**options),
            pre_tokenizers.WhitespaceSplit(),
            decoders.WordPiece(),
        ),
    }[kind]
    backend = Tokenizer(model)
    backend.pre_tokenizer, backend.decoder = pre_tokenizer, decoder
    backend.train_from_iterator(corpus, trainer)
    return backend


def kmers(k, letters="ATCG"):
    return list(map("".join, itertools.product(letters, repeat=k)))


@pytest.fixture
def listed(write):
    def folder_of(tokens, **config):
        write("model/tokenizer_config.json", json.dumps(config))
        return write("model/vocab.txt", "\n".join(tokens)).parent

    return folder_of


@pytest.mark.parametrize("kind", ["bytes", "unigram", "wordpiece"])
@pytest.mark.parametrize("adapter", CORPORA)
def test_a_vocabulary_shows_its_domain(adapter, kind, tmp_path):
    backend, value = trained(kind, CORPORA[adapter]), CORPORA[adapter][0]
    PreTrainedTokenizerFast(tokenizer_object=backend).save_pretrained(tmp_path)
    tokenizer = dt.load(tmp_path)
    assert (type(tokenizer), len(tokenizer), tokenizer.pad_token_id) == (adapter, backend.get_vocab_size(), 0)
    assert tokenizer.encode(tokenizer.render(value)) == backend.encode(value).ids
    assert tokenizer.parse(backend.encode(value).ids) == value


@pytest.mark.parametrize("kind", ["bytes", "unigram", "wordpiece"])
@pytest.mark.parametrize("spell", [str, str.upper, str.lower])
def test_english_is_no_domain(kind, spell, write):
    backend = trained(kind, map(spell, ENGLISH))
    path = write("tokenizer.json", backend.to_str())
    with pytest.raises(ValueError, match=r"no adapter recognises.*tokenizer_class="):
        dt.load(path)
    assert dt.load(path, tokenizer_class="DnaTokenizer").encode("ACGT") == backend.encode("ACGT").ids


def test_merges_without_a_tokenizer_file(tmp_path):
    backend, value = trained("bytes", CORPORA[dt.DnaTokenizer]), CORPORA[dt.DnaTokenizer][0]
    backend.model.save(str(tmp_path))
    with pytest.raises(ValueError, match="no file names its class"):
        dt.load(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    tokenizer = dt.load(tmp_path)
    assert (tokenizer.encode(value), len(tokenizer)) == (backend.encode(value).ids, backend.get_vocab_size())

    # In the forms that the checkpoint's own class, and `tokenizers` before 0.20, read.
    tokenizer.save_pretrained(tmp_path / "saved")
    merges = (tmp_path / "merges.txt").read_text()
    assert (tmp_path / "saved/merges.txt").read_text() == merges
    assert json.loads((tmp_path / "saved/tokenizer.json").read_text())["model"]["merges"] == merges.splitlines()[1:]


@pytest.mark.parametrize(
    ("tokens", "value", "text"),
    [
        (kmers(3), "acgta", "ACG CGT GTA"),
        (kmers(4), "acgta", "ACGT CGTA"),
        (kmers(3, "AUGC"), "atggcc", "AUG GCC"),
        ([*"acgtn"], "ACGU", "a c g t"),
        ([*"ACDEFGHIKLMNPQRSTVWYX"], "mkt", "M K T"),
    ],
)
def test_the_notation_is_found_from_the_vocabulary(tokens, value, text, listed):
    tokenizer = dt.load(listed([*BERT_SPECIALS, *tokens], do_lower_case=False))
    assert tokenizer.render(value) == text
    assert tokenizer.unk_token_id not in tokenizer.encode(text)


def test_a_notation_can_be_given_and_is_saved(listed, tmp_path):
    folder = listed([*BERT_SPECIALS, *kmers(3)])
    dt.load(folder, notation=dt.Notation("upper", width=3)).save_pretrained(tmp_path / "saved")
    assert dt.load(tmp_path / "saved").render("atggcc") == "ATG GCC"


@pytest.mark.parametrize("stock_class", [BertTokenizer, EsmTokenizer])
def test_a_fine_tuned_copy_keeps_its_added_tokens(stock_class, listed, tmp_path):
    specials = BERT_SPECIALS if stock_class is BertTokenizer else ["<cls>", "<pad>", "<eos>", "<unk>", "<mask>"]
    stock = stock_class.from_pretrained(listed([*specials, *"ACDEFGHIKLMNPQRSTVWY"], do_lower_case=False))
    stock.add_tokens(["<pSer>"])
    stock.add_special_tokens({"extra_special_tokens": ["<task>"]})
    stock.save_pretrained(tmp_path / "tuned")
    tokenizer, text = dt.load(tmp_path / "tuned"), "<task> M K <pSer> J"
    assert tokenizer.get_vocab() == stock.get_vocab()
    assert dict(tokenizer(text)) == dict(stock(text))

    tokenizer.save_pretrained(tmp_path / "again")
    for loader in (AutoTokenizer, stock_class):
        assert dict(loader.from_pretrained(tmp_path / "again", trust_remote_code=False)(text)) == dict(stock(text))


def test_a_checkpoint_without_an_end_token_gains_none(listed, tmp_path):
    tokens = ["<unk>", "<pad>", "<mask>", "<cls>", "<eos>", *kmers(3), *"ATCGN"]
    tokenizer = dt.load(listed(tokens, tokenizer_class="EsmTokenizer", eos_token=None))
    tokenizer.save_pretrained(tmp_path / "saved")
    for loaded in (tokenizer, dt.load(tmp_path / "saved"), EsmTokenizer.from_pretrained(tmp_path / "saved")):
        assert loaded.encode("AAAT") == [3, 5, 70]
    assert tokenizer.eos_token_id == dt.load(tmp_path / "saved").eos_token_id == 4


def test_a_class_with_no_vocabulary_file_is_never_run(write):
    config = {"tokenizer_class": "CaduceusTokenizer", "auto_map": {"AutoTokenizer": ["own.CaduceusTokenizer", None]}}
    write("own.py", "raise SystemExit('ran')")
    folder = write("tokenizer_config.json", json.dumps(config)).parent
    assert dt.load(folder, trust_remote_code=True).encode("acGTu") == [7, 8, 9, 10, 6, 1]


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"tokenizer_class": "TheirTokenizer"}, "its class TheirTokenizer is code"),
        ({"tokenizer_class": "RnaTokenizer", "codon": True}, "it sets codon=True"),
        ({"added_tokens_decoder": {"99": {"content": "<x>"}}}, "give '<x>' the id 99"),
        ({"added_tokens_decoder": {"67": {"content": "TATA"}}}, "'TATA' can start inside a k-mer"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(config, reason, listed):
    with pytest.raises(ValueError, match=f"cannot reproduce the ids.*{reason}"):
        dt.load(listed(["<cls>", "<unk>", "<null>", *kmers(3)], **config), tokenizer_class="DnaTokenizer")


def test_a_namesake_in_another_repository_is_left_alone(write, tmp_path):
    code = "from transformers import BertTokenizer\nclass SmilesTokenizer(BertTokenizer): pass"
    config = {"tokenizer_class": "SmilesTokenizer", "auto_map": {"AutoTokenizer": ["own.SmilesTokenizer", None]}}
    write("model/own.py", code)
    write("model/vocab.txt", "\n".join([*BERT_SPECIALS, "c"]))
    folder = write("model/tokenizer_config.json", json.dumps(config)).parent
    assert AutoTokenizer.from_pretrained(folder, trust_remote_code=True).__module__.endswith(".own")
    with pytest.raises(ValueError, match="never run"):
        dt.load(folder)


def test_the_import_survives_a_method_that_transformers_drops():
    code = """
from transformers.generation.stopping_criteria import StopStringCriteria
del StopStringCriteria.clean_tokenizer_vocab
import domain_tokenizers as dt
print(dt.load("dna").encode("A"))
"""
    done = run_python(code)
    assert done.stdout == "[2, 4, 3]\n" and "cannot tie into" in done.stderr
