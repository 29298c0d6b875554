"""An LLM's tokenizer with the tokens of one or more domains added."""

import os
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import transformers
from numpy.typing import ArrayLike
from tokenizers import AddedToken, Tokenizer
from transformers import PreTrainedTokenizerFast

from ..adapters.base import DomainTokenizer
from ..adapters.grammar import Grammar, Vocabulary
from ..adapters.rows import COMPLETION_MASK, Example, Row, Value, is_ids
from ..adapters.vocabulary import common_length
from ..bridge.decoding import as_row
from ..bridge.saved.files import STAMP, Json
from ..engine import Array
from ..errors import clip, require_extra
from ..registry import load, register
from .chat import Turns
from .closing import Closed
from .graft import Graft, pack

if TYPE_CHECKING:
    from transformers import PreTrainedModel

Source = str | os.PathLike[str]
Messages = Sequence[Mapping[str, object]]

KEPT_SETTINGS = (
    *("chat_template", "model_max_length", "padding_side", "truncation_side", "model_input_names"),
    *("clean_up_tokenization_spaces", "split_special_tokens", "extra_special_tokens", "name_or_path"),
)


@register
class GraftedTokenizer(DomainTokenizer):
    """Ordinary text keeps its ids. Only what `render` writes becomes a domain's tokens. `graft` makes one."""

    domain = "an LLM's text with grafted domains"
    knows_prose = True

    def __init__(self, *args: str | None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.grafts = {graft.name: graft for graft in map(Graft.unpack, self._stamp.get("grafts", ()))}
        self._turns: dict[str, Turns] = {}
        # For each new id, its graft and its id there.
        self._owners = {
            self._tokenizer.token_to_id(spelling): (graft.name, own_id)
            for graft in self.grafts.values()
            for own_id, spelling in graft.spellings.items()
        }

    @property
    def new_ids(self) -> list[int]:
        return sorted(self._owners)

    def render(self, value: Value, domain: str | None = None, **options: object) -> str:
        """The text to put into a prompt. `domain` is needed only where the value could be of several."""
        if domain is None and len(self.grafts) > 1:
            fitting = [name for name, graft in self.grafts.items() if graft.takes(value)]
            domain = fitting[0] if len(fitting) == 1 else None
        return self._graft(domain).render(value, **options)

    def parse(self, ids: ArrayLike | str) -> Value:
        """The one value in a completion, whatever else is around it."""
        values = self.parse_all(ids)
        if len(values) != 1:
            raise ValueError(f"expected one value, but there are {len(values)}; parse_all gives a list of them")
        return values[0]

    def parse_all(self, ids: ArrayLike | str) -> list[Value]:
        row = as_row(self.encode(ids, add_special_tokens=False) if isinstance(ids, str) else ids)
        owners = [self._owners.get(token_id, ("", 0)) for token_id in row.tolist()]
        runs = groupby(owners, key=lambda owner: owner[0])
        return [value for name, run in runs if name for value in self.grafts[name].parse([it for _, it in run])]

    def resize(self, model: "PreTrainedModel") -> list[int] | dict[str, list[int]]:
        """Gives the model a row for each new token, the mean of the rows of its old spelling. Other rows stay.

        Returns what PEFT takes as `trainable_token_indices`: the new ids or, if the output layer is not tied to the
        embeddings, the ids for each of the two.
        """
        require_extra("torch", "train")
        from .embeddings import grow

        texts = [self.grafts[name].old_spelling(own_id) for name, own_id in self._owners.values()]
        # A token that is only white space may have no old spelling.
        spellings = [ids or [self.eos_token_id] for ids in self(texts, add_special_tokens=False)["input_ids"]]
        return grow(model, dict(zip(self._owners, spellings, strict=True)))

    def is_text(self, string: str) -> bool:
        """Even a finished text needs `read_row`, which sees to its start and end tokens."""
        return False

    def read_row(self, row: Row) -> Example:
        """As ids. Also takes `messages`, and a `prompt` with its `completion`, as TRL has them."""
        if isinstance(row, Example):
            return row._replace(input=self._ids_of(row.input))
        if not isinstance(row, Mapping):
            return Example(self._ids_of(row))
        if row.get("input_ids") is None and row.get("prompt") is not None and row.get("completion") is not None:
            ids, opening = self._ids_of(row["prompt"] + row["completion"]), self._ids_of(row["prompt"], is_prompt=True)
            shared = common_length(ids, opening)
            is_answer = True if isinstance(row["prompt"], str) else self.answer_mask(np.array(ids))
            return Example(ids, labels={**row, COMPLETION_MASK: is_answer & (np.arange(len(ids)) >= shared)})
        example = self.row_forms.example(row, ("messages",))
        return example._replace(input=self._ids_of(example.input))

    def answer_mask(self, ids: Array) -> Array:
        if not self.chat_template:
            raise ValueError("without a chat template, answer_only needs rows with a 'prompt' and a 'completion'")
        if (template := str(self.chat_template)) not in self._turns:
            self._turns[template] = Turns.of(self)
        return self._turns[template].answers(ids)

    def generation_rules(self, **options: object) -> tuple[Grammar, Vocabulary]:
        graft = self._graft(options.pop("domain", None))
        grammar, own = graft.tokenizer.generation_rules(**options)
        spellings, has_own_end = [""] * self.engine.size, own.end_id in graft.spellings
        for new_id, (name, own_id) in self._owners.items():
            if name == graft.name and (own_id == own.end_id or own_id not in own.reserved_ids):
                spellings[new_id] = own.spellings[own_id]
        pad_id = self.eos_token_id if self.pad_token_id is None else self.pad_token_id
        vocabulary = Vocabulary(spellings, self.eos_token_id, pad_id, reads_prompt=False)
        return Closed(grammar, own.spellings[own.end_id]) if has_own_end else grammar, vocabulary

    def _graft(self, domain: object) -> Graft:
        """By its name, or by one of its presets."""
        grafts = [it for it in self.grafts.values() if domain in (None, it.name, *it.tokenizer.presets)]
        if len(grafts) != 1:
            raise ValueError(f"pass domain= as one of {', '.join(map(repr, self.grafts))}; got {domain!r}")
        return grafts[0]

    def _ids_of(self, content: str | Messages | Array, is_prompt: bool = False) -> Value:
        """Whole, with one start token if the model has one, and ended unless it `is_prompt`."""
        if content is None or is_ids(content):
            return content
        if not isinstance(content, str):
            if not (isinstance(content, Sequence) and all(isinstance(message, Mapping) for message in content)):
                raise ValueError(f"expected text, messages or ids, not {clip(content)}; `render` a value into a text")
            text = self.apply_chat_template(list(content), tokenize=False, add_generation_prompt=is_prompt)
            return self.encode(text, add_special_tokens=False)
        ids = self.encode(str(content), add_special_tokens=not content.startswith(self.bos_token or "\0"))
        is_ended = self.eos_token_id is None or content.rstrip().endswith(tuple(self.all_special_tokens))
        return ids if is_prompt or is_ended or ids[-1:] == [self.eos_token_id] else [*ids, self.eos_token_id]


def graft(
    source: Source | PreTrainedTokenizerFast, *domains: Source | DomainTokenizer, **options: object
) -> GraftedTokenizer:
    """An LLM's tokenizer, by its name, its folder or itself, with a token added for each token of the domains.

    A domain is a tokenizer, or what `load` takes. `options` are those of `AutoTokenizer.from_pretrained`.
    """
    if isinstance(source, str | os.PathLike):
        source = transformers.AutoTokenizer.from_pretrained(source, **{"trust_remote_code": False} | options)
    if not isinstance(source, PreTrainedTokenizerFast):
        raise TypeError(f"graft needs a tokenizer that runs on `tokenizers`, and {type(source).__name__} does not")
    if not domains:
        raise TypeError('graft needs a domain, such as "smiles"')
    packed = list(source.init_kwargs.get(STAMP, {}).get("grafts", ()))
    backend = Tokenizer.from_str(source.backend_tokenizer.to_str())
    backend.no_padding()
    backend.no_truncation()
    for domain in domains:
        added = Graft.of(domain if isinstance(domain, DomainTokenizer) else load(domain))
        packed.append(pack(added.tokenizer))
        if any(token.content.startswith(f"<{added.name}|") for token in backend.get_added_tokens_decoder().values()):
            raise ValueError(f"this tokenizer has a graft for {added.tokenizer.domain} already")
        backend.add_tokens([AddedToken(spelling, normalized=False) for spelling in added.spellings.values()])
    settings: Json = {name: getattr(source, name) for name in KEPT_SETTINGS} | source.special_tokens_map
    settings.setdefault("pad_token", source.eos_token)
    return GraftedTokenizer(tokenizer_object=backend, portable=True, **{STAMP: {"grafts": packed}}, **settings)
