"""Ways to drive `constrain` without a model."""

import torch

from domain_tokenizers.training import constrain


def sample(tokenizer, prompts, budget, bias=None, seed=0, **grammar_options):
    """Draws from a model that knows nothing."""
    torch.manual_seed(seed)
    processor, ids = constrain(tokenizer, budget, **grammar_options), tokenizer.prompt(prompts, "pt")["input_ids"]
    scores = torch.zeros(len(ids), len(tokenizer))
    for token, weight in (bias or {}).items():
        scores[:, tokenizer.convert_tokens_to_ids(token)] = weight
    for _ in range(budget):
        ids = torch.cat([ids, processor(ids, scores).softmax(-1).multinomial(1)], dim=1)
    assert (ids[:, -budget:] == tokenizer.eos_token_id).any(axis=1).all()
    return [tokenizer.parse(row) for row in ids]


def assert_passes(tokenizer, texts, spare=0, **grammar_options):
    """Each token is allowed in its turn, with so many to spare."""
    for text in texts:
        ids = tokenizer.encode(text)
        ids = torch.tensor([ids if ids[0] == tokenizer.bos_token_id else [tokenizer.pad_token_id, *ids]])
        processor, scores = (
            constrain(tokenizer, ids.shape[1] - 1 + spare, **grammar_options),
            torch.zeros(1, len(tokenizer)),
        )
        for end in range(1, ids.shape[1]):
            assert processor(ids[:, :end], scores)[0, ids[0, end]] == 0, (text, end)
