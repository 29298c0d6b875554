"""Resolving, saving, loading and copying."""

import copy
import json
import multiprocessing
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from datasets.fingerprint import Hasher
from support import MAIN_PRESETS, PRESETS, ROOT, compiled, example_texts, run, run_python, shared_tokenizer, stock_twin
from tokenizers import Tokenizer
from transformers import AutoTokenizer, EsmTokenizer

import domain_tokenizers as dt


@pytest.mark.parametrize("preset", PRESETS)
def test_every_route_gives_the_same_tokenizer(preset, tmp_path):
    tokenizer = dt.load(preset, model_max_length=4000)
    tokenizer.add_tokens(["<new>"])
    tokenizer.add_special_tokens({"extra_special_tokens": ["<task>"]})
    tokenizer.padding_side = "left"
    texts = [*example_texts(tokenizer), "<task><new>"]
    tokenizer(texts, max_length=5, truncation=True, padding=True, return_offsets_mapping=True)
    tokenizer.save_pretrained(tmp_path)
    expected = tokenizer(texts, padding=True)
    for loaded in (
        AutoTokenizer.from_pretrained(tmp_path),
        AutoTokenizer.from_pretrained(tmp_path, trust_remote_code=True),
        type(tokenizer).from_pretrained(tmp_path),
        dt.load(tmp_path),
        dt.load(tmp_path / "tokenizer.json"),
        pickle.loads(pickle.dumps(tokenizer)),
        copy.deepcopy(tokenizer),
    ):
        assert type(loaded) is type(tokenizer)
        assert loaded(texts, padding=True) == expected
        assert (loaded.special_tokens_map, loaded.extra_special_tokens) == (tokenizer.special_tokens_map, ["<task>"])
        assert (loaded.get_vocab(), loaded.model_max_length) == (tokenizer.get_vocab(), 4000)
    plain = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert [row.ids for row in plain.encode_batch(texts)] == tokenizer(texts)["input_ids"]
    assert str(ROOT) not in (tmp_path / "tokenizer_config.json").read_text()


@pytest.mark.parametrize("preset", PRESETS)
def test_a_bare_file_is_known_by_its_vocabulary(preset, write):
    tokenizer = shared_tokenizer(preset)
    write("model/config.json", '{"model_type": "qwen2"}')
    paths = [write(name, tokenizer.backend_tokenizer.to_str()) for name in ("mine.json", "model/tokenizer.json")]
    for loaded in (dt.load(paths[0]), dt.load(paths[1].parent)):
        assert type(loaded) is type(tokenizer)
        assert loaded(example_texts(loaded), padding=True) == tokenizer(example_texts(loaded), padding=True)


def test_options_are_saved_and_checked(tmp_path):
    tokenizer = dt.load("arithmetic-digits", reverse_digits=True)
    tokenizer.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).render("12") == "21"
    with pytest.raises(ValueError, match="cannot express reverse_digits=True"):
        tokenizer.save_pretrained(tmp_path / "portable", portable=True)
    assert not (tmp_path / "portable").exists()
    with pytest.raises(ValueError, match="did you mean 'reverse_digits'"):
        dt.load("arithmetic-digits", reverse_digit=True)


def test_a_portable_folder_is_stock_to_auto_tokenizer_and_ours_to_load(tmp_path):
    dt.load("dna", mask_token="[MASK]").save_pretrained(tmp_path, portable=True)
    assert not isinstance(AutoTokenizer.from_pretrained(tmp_path), dt.DomainTokenizer)
    assert (type(dt.load(tmp_path)), dt.load(tmp_path).mask_token_id) == (dt.DnaTokenizer, 8)


def test_load_never_runs_code_from_a_folder(tmp_path):
    dt.load("dna").save_pretrained(tmp_path)
    (tmp_path / "tokenization_domain.py").write_text("raise SystemExit('ran')")
    assert type(dt.load(tmp_path, trust_remote_code=True)) is dt.DnaTokenizer


def test_esm_is_left_to_auto_tokenizer(esm_folder, tmp_path):
    assert type(AutoTokenizer.from_pretrained(esm_folder)) is EsmTokenizer
    dt.load(esm_folder).save_pretrained(tmp_path / "saved")
    assert AutoTokenizer.from_pretrained(tmp_path / "saved").encode("MJJK") == [0, 20, 3, 15, 2]


def test_unknown_names_list_the_known_ones(write):
    assert type(dt.load("SmilesTokenizer")) is dt.SmilesTokenizer
    with pytest.raises(ValueError, match=r"'smile' is no preset.*dna-iupac.*SmilesTokenizer"):
        dt.load("smile")
    with pytest.raises(ValueError, match=r"no adapter recognises.*DnaTokenizer"):
        dt.load(write("words/vocab.txt", "the\nof\n").parent)
    with pytest.raises(ValueError, match=r"'TheirTokenizer'.*never run.*DnaTokenizer"):
        dt.load(write("bert/tokenizer_config.json", '{"tokenizer_class": "TheirTokenizer"}').parent)


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json", "vocab.txt"])
def test_a_damaged_file_is_named(name, tmp_path):
    dt.load("dplm2").save_pretrained(tmp_path)
    if name == "vocab.txt":
        (tmp_path / "tokenizer.json").unlink()
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:400])
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        dt.load(tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    dt.load("dna").save_pretrained(tmp_path)
    config = json.loads((tmp_path / "tokenizer_config.json").read_text())
    config["domain_tokenizers"]["format"] += 1
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match="upgrade domain-tokenizers"):
        dt.load(tmp_path)


@pytest.mark.parametrize("preset", MAIN_PRESETS)
def test_use_changes_neither_fingerprint_nor_pickled_batches(preset):
    tokenizer = dt.load(preset)
    before = Hasher.hash(tokenizer)
    batch = tokenizer(example_texts(tokenizer), padding=True)
    assert Hasher.hash(tokenizer) == before
    restored = pickle.loads(pickle.dumps(batch))
    assert (restored, restored.word_ids(1)) == (batch, batch.word_ids(1))


def test_threads_share_a_tokenizer_while_it_learns():
    tokenizer = dt.load("dplm2")
    jobs = [
        ([f"{code:04}" * 3 for code in range(start, 8192, 16)], {"max_length": 1 + start % 3}) for start in range(16)
    ]
    jobs = [
        (texts, options | {"return_offsets_mapping": index % 4 == 0}) for index, (texts, options) in enumerate(jobs)
    ]
    with compiled(), ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda job: tokenizer(job[0], **job[1]), jobs))
    stock = stock_twin(tokenizer)
    assert results == [stock(texts, **options) for texts, options in jobs]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes(method):
    tokenizer, texts = dt.load("dna"), ["ACGTN" * 1000] * 300
    expected = tokenizer.encode_ragged(texts).ids
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert (pool.apply_async(tokenizer.encode_ragged, [texts]).get(120).ids == expected).all()


def test_a_small_first_call_imports_nothing_heavy(tmp_path):
    code = """
import sys, domain_tokenizers as dt
tok = dt.load("smiles")
tok.batch_decode(tok(["CCO", "C"], padding=True, return_tensors="np")["input_ids"])
print(*sorted({"numba", "torch", "pyarrow"} & set(sys.modules)))
tok.save_pretrained(sys.argv[1])
from transformers import AutoTokenizer
print(type(AutoTokenizer.from_pretrained(sys.argv[1])).__name__)
"""
    assert run_python(code, tmp_path).stdout == "\nSmilesTokenizer\n"


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    package = shutil.copytree(
        ROOT / "domain_tokenizers", tmp_path / "domain_tokenizers", ignore=lambda *_: ["__pycache__"]
    )
    # A file in the place of each cache folder stops root too.
    blocked = package / "engine" / "kernels" / "__pycache__"
    blocked.touch()
    code = "import domain_tokenizers as dt; print(dt.__file__, len(dt.load('dna').encode_ragged(['A' * 10**5]).ids))"
    output = run(
        sys.executable, "-c", code, cwd=tmp_path, env={"XDG_CACHE_HOME": str(blocked), "HOME": str(blocked)}
    ).stdout
    assert output.split() == [str(package / "__init__.py"), "100002"]


def test_a_broken_plugin_warns_once_and_blocks_nothing(write, tmp_path):
    write("broken-1.dist-info/METADATA", "Name: broken\nVersion: 1\n")
    write("broken-1.dist-info/entry_points.txt", "[domain_tokenizers]\nbroken = no_such_module:Adapter\n")
    done = run_python(
        "import domain_tokenizers as dt; print(dt.load('dna').encode('A'))", env={"PYTHONPATH": str(tmp_path)}
    )
    assert (done.stdout, done.stderr.count("'broken' failed to load")) == ("[2, 4, 3]\n", 1)


def test_a_taken_name_is_refused():
    with pytest.raises(ValueError, match="'dna' is already taken"):
        dt.register(type("Mine", (dt.DomainTokenizer,), {"presets": {"dna": None}}))
