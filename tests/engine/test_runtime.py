"""Threads, forks, and Numba where it is hindered."""

import random

import pytest
from engine_support import assert_same_ids, assert_same_outcome, kernel_only
from support import PRESETS, compiled, example_texts, run_python, shared_tokenizer, stock_twin

from domain_tokenizers.engine import Ragged, runtime


@pytest.mark.parametrize("source", PRESETS)
def test_threads_give_the_same_rows(source, monkeypatch):
    tokenizer, generator = shared_tokenizer(source), random.Random(0)
    texts = [" " * generator.randrange(2) + generator.choice(example_texts(tokenizer)) for _ in range(60)]
    texts[17] += "" if tokenizer.unk_token is None else "é"
    monkeypatch.setattr(runtime, "NANOSECONDS_A_THREAD", 16)
    monkeypatch.setattr(runtime, "usable_cores", lambda: 5)
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "true")
    with compiled():
        assert runtime.thread_count(1000) == 5
        assert_same_outcome(lambda: tokenizer(texts, padding=True), lambda: stock_twin(tokenizer)(texts, padding=True))
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    assert runtime.thread_count(1000) == 1


LARGE_CALL = """
import domain_tokenizers as dt
tok = dt.load("dna")
def call():
    ids = tok(["ACGT" * 30_000, "G"], padding=True, return_tensors="np")["input_ids"]
    return int(ids.sum()), tok.decode(ids[1, 1:2])
"""
RESULT = "(660016, 'g')"


def test_a_fork_during_the_first_large_call_runs():
    code = """
import os, signal, sys, threading, time
thread = threading.Thread(target=call)
thread.start()
while "numba" not in sys.modules:
    time.sleep(0.001)
children = []
while len(children) < 4 and (thread.is_alive() or not children):
    if not (child := os.fork()):
        signal.alarm(100)
        os._exit(str(call()) != sys.argv[1])
    children.append(child)
    time.sleep(0.05)
print({os.waitpid(child, 0)[1] for child in children})
"""
    assert run_python(LARGE_CALL + code, RESULT).stdout.strip() == "{0}"


def test_numbas_own_plugins_load_before_any_other_thread_compiles(write, tmp_path):
    write("plugin-1.dist-info/METADATA", "Name: plugin\nVersion: 1")
    write("plugin-1.dist-info/entry_points.txt", "[numba_extensions]\ninit = plugin:init")
    write("plugin.py", "from domain_tokenizers.engine.runtime import LOCK\ndef init(): print(LOCK._is_owned())")
    code = f"import sys; sys.path.append({str(tmp_path)!r})" + LARGE_CALL + "call()"
    assert run_python(code).stdout.strip() == "True"


def test_numba_can_be_switched_off():
    assert run_python(LARGE_CALL + "print(call())", env={"NUMBA_DISABLE_JIT": "1"}).stdout.strip() == RESULT


@pytest.mark.parametrize("damage", ["empty", "unwritable"])
def test_a_damaged_cache_is_no_obstacle(tmp_path, monkeypatch, damage):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    def fresh_kernel():
        return runtime.jit.__wrapped__(_double)

    assert fresh_kernel()(2) == 4
    files = list(tmp_path.rglob("*.nb?"))
    assert len(files) == 2
    for path in files:
        path.unlink()
        # A folder in a file's place stops root too.
        path.touch() if damage == "empty" else path.mkdir()
    assert fresh_kernel()(3) == 6


def _double(number):
    return 2 * number


def test_other_interpreters_read_no_objects_in_place(monkeypatch):
    tokenizer, texts = shared_tokenizer("smiles"), ["CCl", "", "c1ccccc1"]
    monkeypatch.setattr(runtime, "CAN_READ_OBJECTS", False)
    monkeypatch.setattr(runtime, "compiled_module", None)
    with kernel_only():
        assert_same_ids(tokenizer, texts)
        assert Ragged.from_rows([[1], [2, 3]]).tolist() == [[1], [2, 3]]
