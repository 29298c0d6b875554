"""The adapter contract as checks, for a plugin's own tests:

    @pytest.mark.parametrize("check", CHECKS)
    def test_contract(check):
        check(domain_tokenizers.load("my-preset"))

Each raises AssertionError with what is wrong. None needs torch.
"""

import pickle
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from tokenizers import Tokenizer

from .adapters.base import DomainTokenizer
from .bridge.saved.files import TOKENIZER_FILE
from .check import round_trips
from .errors import UnknownSymbolError
from .registry import adapters_by_name, load


def is_registered_and_described(tokenizer: DomainTokenizer) -> None:
    assert adapters_by_name().get(type(tokenizer).__name__) is type(tokenizer), "decorate the class with @register"
    assert getattr(tokenizer, "domain", None) and tokenizer.examples, "set `domain` and `examples`"
    assert None not in (tokenizer.pad_token_id, tokenizer.eos_token_id), "`roles` needs a pad_token and an eos_token"


def examples_round_trip(tokenizer: DomainTokenizer) -> None:
    for value in tokenizer.examples:
        assert round_trips(tokenizer, value), f"{value!r} does not come back from its ids"
    rows = tokenizer(_texts(tokenizer), padding=True)["input_ids"]
    assert [tokenizer.parse(row) for row in rows] == list(tokenizer.examples), "padding changes what `parse` returns"


def texts_end_with_the_end_token(tokenizer: DomainTokenizer) -> None:
    for row in tokenizer(_texts(tokenizer))["input_ids"]:
        is_left_open = tokenizer.causal and not tokenizer.writes_own_specials
        assert (row[-1] == tokenizer.eos_token_id) != is_left_open, (
            "`eos_token` must be what really ends a text, or `generate` never stops"
        )


def runs_on_the_engine(tokenizer: DomainTokenizer) -> None:
    machine = tokenizer.engine.machine
    assert machine and not tokenizer.engine.fallback_reason, (
        f"it runs at the stock speed: {tokenizer.engine.fallback_reason}"
    )
    for text in _texts(tokenizer):
        assert machine.walk(text) is not None, f"{text!r} falls back to the backend"


def ids_equal_the_backends(tokenizer: DomainTokenizer) -> None:
    generator = random.Random(0)
    pieces = [*sorted(tokenizer.get_vocab())[:200], " ", "\n", "\0", "?", "é"]
    for _ in range(200):
        text = "".join(generator.choices(pieces, k=generator.randrange(8)))
        try:
            ids = tokenizer.encode(text)
        except UnknownSymbolError:
            continue
        assert ids == tokenizer.backend_tokenizer.encode(text).ids, f"the engine and the backend differ on {text!r}"


def survives_saving_and_pickling(tokenizer: DomainTokenizer) -> None:
    texts = _texts(tokenizer)
    ids = tokenizer(texts)["input_ids"]
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        plain = Tokenizer.from_file(str(Path(folder, TOKENIZER_FILE)))
        assert [plain.encode(text).ids for text in texts] == ids, "plain `tokenizers` gives other ids"
        for copy in (load(folder), pickle.loads(pickle.dumps(tokenizer))):
            assert type(copy) is type(tokenizer), "a copy is of another class"
            assert _texts(copy) == texts and copy(texts)["input_ids"] == ids, "a copy gives other text or ids"


def tracks_hold_only_content(tokenizer: DomainTokenizer) -> None:
    ids = [token_id for track in tokenizer.tracks() for token_id in track.ids.tolist()]
    assert ids and len(ids) == len(set(ids)), "tracks must not be empty, and must not overlap"
    assert not set(ids) & set(tokenizer.all_special_ids), "a special token is in a track"


def grammar_accepts_the_examples(tokenizer: DomainTokenizer) -> None:
    grammar = tokenizer.grammar()
    for text in _texts(tokenizer):
        state = grammar.start
        for token in tokenizer.tokenize(text):
            for symbol in () if token == tokenizer.eos_token else grammar.symbols(token):
                state = grammar.step(state, symbol)
                assert state is not None, f"the grammar forbids {token!r} in {text!r}"
        assert grammar.can_finish(state, 0), f"the grammar takes {text!r} for unfinished"


CHECKS: list[Callable[[DomainTokenizer], None]] = [
    is_registered_and_described,
    examples_round_trip,
    texts_end_with_the_end_token,
    runs_on_the_engine,
    ids_equal_the_backends,
    survives_saving_and_pickling,
    tracks_hold_only_content,
    grammar_accepts_the_examples,
]


def _texts(tokenizer: DomainTokenizer) -> list[str]:
    return [tokenizer.render(value) for value in tokenizer.examples]
