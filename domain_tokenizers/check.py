"""Is this folder or hub repository safe to train with, or to publish?"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tokenizers import pre_tokenizers

from .adapters.base import DomainTokenizer
from .adapters.rows import Value
from .bridge.saved.files import CONFIG_FILE, TOKENIZER_FILE, VOCAB_FILE, SavedFiles, content_of, read_vocab
from .errors import clip
from .registry import load

MODEL_CONFIGS = ("config.json", "generation_config.json")
RESAVE = "Load it with domain_tokenizers.load, and save it again with save_pretrained."

# Runs in a process of its own, in which this package is never imported.
STOCK_SCRIPT = """
import json, sys
from transformers import AutoTokenizer
source, options, texts = json.load(sys.stdin)
try:
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False, **options)
    answer = {"class": type(tokenizer).__name__, "ids": tokenizer(texts)["input_ids"]}
except Exception:
    answer = None
print("\\n" + json.dumps(answer))
"""


@dataclass(frozen=True)
class Finding:
    problem: str
    fix: str


def check(source: str | os.PathLike[str], **hub_options: Any) -> list[Finding]:
    """Everything that would harm training or other people's loading. It runs no code from `source`."""
    tokenizer = load(source, **hub_options)
    is_preset = tokenizer.name_or_path in tokenizer.presets and not os.path.isdir(source)
    findings: list[Finding] = []
    if not is_preset and not os.path.isfile(tokenizer.name_or_path):
        files = SavedFiles(tokenizer.name_or_path, hub_options)
        for find in (_model_disagreements, _ended_prompts, _contradictions, _stock_differences):
            findings += find(tokenizer, files)
    return [*findings, *_missing_unknown(tokenizer), *_lost_text(tokenizer)]


def describe_engine(tokenizer: DomainTokenizer) -> str:
    """Falling back is no finding, since the ids are the same."""
    reason = tokenizer.engine.fallback_reason
    return "runs on the engine" if reason is None else f"runs at the stock speed, not on the engine. {reason}"


def _declared_ids(files: SavedFiles) -> Iterator[tuple[str, str, int]]:
    """(file, token, id) wherever a file other than the vocabulary states an id."""
    for token_id, token in files.config.get("added_tokens_decoder", {}).items():
        yield CONFIG_FILE, token["content"], int(token_id)
    for token, token_id in files.json("added_tokens.json").items():
        yield "added_tokens.json", token, token_id
    backend = files.json(TOKENIZER_FILE)
    for token in backend.get("added_tokens", ()):
        yield f"{TOKENIZER_FILE} (added_tokens)", token["content"], token["id"]
    for entry in (backend.get("post_processor") or {}).get("special_tokens", {}).values():
        for token, token_id in zip(entry["tokens"], entry["ids"], strict=False):
            yield f"{TOKENIZER_FILE} (post_processor)", token, token_id
    if padding := backend.get("padding"):
        yield f"{TOKENIZER_FILE} (padding)", padding["pad_token"], padding["pad_id"]
    if backend and (path := files.path(VOCAB_FILE)):
        yield from ((VOCAB_FILE, token, token_id) for token, token_id in read_vocab(path).items())


def _model_disagreements(tokenizer: DomainTokenizer, files: SavedFiles) -> Iterator[Finding]:
    model = files.json(MODEL_CONFIGS[0])
    size = model.get("vocab_size") or (model.get("text_config") or {}).get("vocab_size")
    if size and tokenizer.engine.size > size:
        token = tokenizer.convert_ids_to_tokens(tokenizer.engine.size - 1)
        yield Finding(
            f"ids reach {tokenizer.engine.size - 1} ({clip(token)}), past the model's vocab_size of {size}",
            f"Call model.resize_token_embeddings({tokenizer.engine.size}) and save the model again.",
        )
    for file, token, token_id in _declared_ids(files):
        if size and token_id >= max(size, tokenizer.engine.size):
            yield Finding(
                f"{file} gives {clip(token)} the id {token_id}, past the model's vocab_size of {size}", RESAVE
            )
    for file in MODEL_CONFIGS:
        config = files.json(file)
        for role in ("pad", "bos", "eos", "mask"):
            stated, actual = config.get(f"{role}_token_id"), getattr(tokenizer, f"{role}_token_id")
            stated_ids = stated if isinstance(stated, list) else [stated]
            # A model may borrow another special token for a role that the tokenizer does not name.
            is_borrowed = actual is None and set(stated_ids) <= tokenizer.engine.decoder.special_ids
            if stated is not None and actual not in stated_ids and not is_borrowed:
                yield Finding(
                    f"{file} has {role}_token_id {stated}, but the tokenizer's is {actual}",
                    f'Set "{role}_token_id": {json.dumps(actual)} in {file}.',
                )


def _ended_prompts(tokenizer: DomainTokenizer, files: SavedFiles) -> Iterator[Finding]:
    model = files.model_config
    decoders = [name for name in model.get("architectures") or () if name.endswith(("ForCausalLM", "LMHeadModel"))]
    if not model.get("architectures") and model.get("model_type"):
        decoders = _decoder_classes(model["model_type"])
    if decoders and tokenizer.add_eos_token and not model.get("is_encoder_decoder"):
        yield Finding(
            f"the model is a decoder ({decoders[0]}), but the tokenizer ends every prompt with {tokenizer.eos_token}",
            "Load it with domain_tokenizers.load(..., causal=True), and save it again with save_pretrained.",
        )


def _decoder_classes(model_type: str) -> list[str]:
    """BERT and its like have a causal head too, but are seldom used so."""
    from transformers.models.auto import modeling_auto

    if model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        return []
    return list(filter(None, [modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(model_type)]))


def _contradictions(tokenizer: DomainTokenizer, files: SavedFiles) -> Iterator[Finding]:
    vocab, reported = tokenizer.get_vocab(), set()
    for file, token, token_id in _declared_ids(files):
        if vocab.get(token) != token_id and file not in reported:
            reported.add(file)
            yield Finding(f"{file} gives {clip(token)} the id {token_id}, but it encodes as {vocab.get(token)}", RESAVE)
    if files.path(TOKENIZER_FILE):
        listed = {token["content"] for token in files.spec.get("added_tokens", ())}
        for token in sorted(vocab.keys() - files.vocab.keys() - listed):
            yield Finding(f"{clip(token)} is named in a config file, but {TOKENIZER_FILE} lacks it", RESAVE)
    for role, token in files.json("special_tokens_map.json").items():
        legacy, current = content_of(token), content_of(files.config.get(role, token))
        if role.endswith("_token") and legacy != current:
            yield Finding(
                f"{role} is {clip(legacy)} in special_tokens_map.json, but {clip(current)} in {CONFIG_FILE}",
                "Delete special_tokens_map.json if the other is right; otherwise correct that one.",
            )


def _stock_differences(tokenizer: DomainTokenizer, files: SavedFiles) -> Iterator[Finding]:
    """A stock loader that refuses is loud, and so no finding."""
    texts = [text for value in tokenizer.examples if (text := _encodable_text(tokenizer, value))]
    request = json.dumps([files.source, files.hub_options, texts], default=str)
    done = subprocess.run([sys.executable, "-c", STOCK_SCRIPT], input=request, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"could not try stock AutoTokenizer: {done.stderr.strip().splitlines()[-1:]}")
    stock = json.loads(done.stdout.splitlines()[-1])
    for text, ours, theirs in zip(texts, tokenizer(texts)["input_ids"], stock["ids"] if stock else (), strict=False):
        if ours != theirs:
            yield Finding(
                f"stock AutoTokenizer loads it as {stock['class']}, which encodes {clip(text)} as {clip(theirs)} "
                f"and not {clip(ours)}",
                RESAVE,
            )
            return


def _missing_unknown(tokenizer: DomainTokenizer) -> Iterator[Finding]:
    has_every_byte = len(tokenizer.engine.vocab.keys() & {*pre_tokenizers.ByteLevel.alphabet(), "\0", "\1"}) >= 256
    if tokenizer.engine.backend.unk_id is None and not (has_every_byte or tokenizer.knows_prose):
        named = tokenizer.engine.spec["model"].get("unk_token")
        yield Finding(
            f"the unknown token{f' {named}' if named else ''} is not in the vocabulary, so other loaders crash on, or "
            "drop, any symbol outside it",
            f"Add it to the vocab in {TOKENIZER_FILE}, and resize the embeddings. {tokenizer.policy.advice}".strip(),
        )


def _lost_text(tokenizer: DomainTokenizer) -> Iterator[Finding]:
    lost = [value for value in _ordinary_values(tokenizer) if not round_trips(tokenizer, value)]
    if lost:
        backend = tokenizer.engine.backend
        symbols = dict.fromkeys(piece.text for value in lost for piece in backend.unknowns(tokenizer.render(value)))
        presets = " or ".join(map(repr, tokenizer.presets)) or "a complete vocabulary"
        yield Finding(
            f"ordinary text of {tokenizer.domain} loses symbols ({' '.join(symbols) or 'dropped without an unknown'}), "
            f"as in {', '.join(map(clip, lost[:3]))}",
            f"For a new model use {presets}. For a trained one, add_tokens the symbols and resize the embeddings; "
            "`domtok audit` lists those in your data.",
        )


def _ordinary_values(tokenizer: DomainTokenizer) -> Sequence[Value]:
    """No vocabulary of k-mers has one that is cut short, or that holds an ambiguity code."""
    k = max(tokenizer.notation.width, tokenizer.notation.multiple)
    if k <= 1:
        return tokenizer.examples
    return [value * k for value in tokenizer.examples if not set(value) & set(tokenizer.ambiguity_codes)]


def round_trips(tokenizer: DomainTokenizer, value: Value) -> bool:
    try:
        text = tokenizer.render(value)
        parsed = tokenizer.parse(tokenizer.encode(text))
        # A notation may change a value for good, as T to U.
        return parsed == value or (not tokenizer.notation.is_identity and tokenizer.render(parsed) == text)
    except ValueError:
        return False


def _encodable_text(tokenizer: DomainTokenizer, value: Value) -> str | None:
    try:
        tokenizer.encode(text := tokenizer.render(value))
    except ValueError:
        return None
    return text
