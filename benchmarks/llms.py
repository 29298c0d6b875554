"""What a graft does to the number of tokens."""

from statistics import fmean

from common import batch, table

import domain_tokenizers as dt

LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


def plain(value) -> str:
    """As people write it for an LLM: a grid as lines of digits, and structure codes with commas."""
    if isinstance(value, dt.Protein):
        return f"{','.join(map(str, value.structure))}\n{value.sequence}"
    return value if isinstance(value, str) else "\n".join("".join(map(str, row)) for row in value)


def grafts():
    def row(preset):
        own, llm, options = dt.load(preset), dt.graft(LLM, preset), {"compact": True} if preset == "arc" else {}
        values = [own.parse(ids) for ids in own(batch(preset, 500))["input_ids"]]
        texts = list(map(plain, values)), [llm.render(value, **options) for value in values]
        return (
            f"`{preset}`",
            f"{len(llm.new_ids):,}",
            *(f"{fmean(map(len, llm(it)['input_ids'])):,.1f}" for it in texts),
        )

    table("Tokens for a value", ["domain", "new tokens", "before", "after"], map(row, dt.presets()))
