"""Where the assistant speaks, found from the chat template itself."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from transformers import PreTrainedTokenizerFast

from ..adapters.vocabulary import common_length
from ..engine import Array

QUESTION, ANSWER = {"role": "user", "content": "Question"}, {"role": "assistant", "content": "Answer"}


@dataclass
class Turns:
    # The ids that open an assistant's turn, and the one that ends it.
    opening: list[int]
    end_id: int

    @classmethod
    def of(cls, tokenizer: PreTrainedTokenizerFast) -> Turns:
        def written(messages: list[dict[str, str]], is_prompt: bool = False) -> str:
            """From the end of the question on."""
            text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=is_prompt)
            return text.rpartition(QUESTION["content"])[2]

        between, _, after = written([QUESTION, ANSWER]).rpartition(ANSWER["content"])
        # A generation prompt may hold more than a finished turn does, and an old template has none.
        shared = between[: common_length(between, written([QUESTION], is_prompt=True))]
        opening = shared.removeprefix(written([QUESTION])) or between
        closing = tokenizer.encode(after.lstrip(), add_special_tokens=False)
        end_id = closing[0] if closing else tokenizer.eos_token_id
        return cls(tokenizer.encode(opening.strip(" "), add_special_tokens=False), end_id)

    def answers(self, ids: Array) -> Array:
        """For each id, whether it is of an assistant's turn, up to and with the token that ends it."""
        is_answer, size = np.zeros(len(ids), np.bool_), len(self.opening)
        if 0 < size <= len(ids):
            stops = np.append(np.flatnonzero(ids == self.end_id) + 1, len(ids))
            for start in np.flatnonzero((sliding_window_view(ids, size) == self.opening).all(axis=1)) + size:
                is_answer[start : stops[stops[:-1].searchsorted(start, "right")]] = True
        return is_answer
