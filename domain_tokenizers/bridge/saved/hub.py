"""Uploads."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from huggingface_hub import CommitInfo

    from .saving import SavedAsStockParts

README = "README.md"
SHOWN_TOKENS = 40

CARD = """---
library_name: transformers
tags:
{tags}
---

# {repo_id}

A tokenizer for {domain}, of the class `{name}` from the package `domain-tokenizers`.

## Vocabulary

{size:,} tokens. The first ordinary ones:

```text
{tokens}
```

## Special tokens

```text
{specials}
```

## How to load

```python
import domain_tokenizers  # optional: the same ids, much faster, with render and parse
from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("{repo_id}")
```
"""


def model_card(tokenizer: "SavedAsStockParts", repo_id: str, tags: Sequence[str]) -> str:
    vocab, specials = tokenizer.get_vocab(), tokenizer.engine.decoder.special_ids
    ordinary = [token for token in sorted(vocab, key=vocab.get) if vocab[token] not in specials]
    roles = tokenizer.special_tokens_map.items()
    return CARD.format(
        tags="\n".join(f"- {tag!r}" for tag in dict.fromkeys(["domain-tokenizers", *tags])),
        repo_id=repo_id,
        domain=tokenizer.domain,
        name=type(tokenizer).__name__,
        size=len(tokenizer),
        # Quoted, so that no token can end the code block.
        tokens=" ".join(map(repr, ordinary[:SHOWN_TOKENS])),
        specials="\n".join(f"{role}: {token!r}, id {vocab.get(token)}" for role, token in roles),
    )


def push_files(
    tokenizer: "SavedAsStockParts",
    repo_id: str,
    folder: Path,
    files: Sequence[str],
    *,
    token: str | bool | None = None,
    private: bool | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    commit_message: str | None = None,
    commit_description: str | None = None,
    tags: Sequence[str] | None = None,
    max_shard_size: object = None,
    save_jinja_files: object = None,
) -> "CommitInfo":
    """Takes the options of the stock `push_to_hub`. A README in the repository is left alone."""
    from huggingface_hub import CommitOperationAdd, HfApi

    api = HfApi(token=token)
    repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
    if revision and not revision.startswith("refs/pr") and not create_pr:
        api.create_branch(repo_id, branch=revision, exist_ok=True)
    uploads: dict[str, str | Path | bytes] = {Path(file).relative_to(folder).as_posix(): file for file in files}
    if README not in api.list_repo_files(repo_id, revision=revision):
        own = folder / README
        uploads[README] = own if own.exists() else model_card(tokenizer, repo_id, tags or ()).encode()
    return api.create_commit(
        repo_id,
        [CommitOperationAdd(name, content) for name, content in uploads.items()],
        commit_message=commit_message or "Upload tokenizer",
        commit_description=commit_description,
        revision=revision,
        create_pr=create_pr,
    )
