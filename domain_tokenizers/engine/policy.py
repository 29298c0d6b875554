"""What becomes of text that is outside the vocabulary."""

from dataclasses import dataclass


@dataclass
class Policy:
    """The default keeps HuggingFace's contract. Audits subclass it, to mark what they look for with spare ids."""

    refused_starts: str = ""
    advice: str = ""
    spare_ids: int = 0
    # How much of an unknown piece `unknown` needs to see. Each further character multiplies the states.
    detail: int = 1

    def unknown(self, piece: str, unk_id: int | None) -> int | None:
        """The id of a normalised piece that the vocabulary lacks, or None to refuse the text."""
        return None if piece and piece[0] in self.refused_starts else unk_id

    def special(self, token: str, token_id: int) -> int:
        """The id of a special token that is written out in the text."""
        return token_id

    def dropped(self, piece: str) -> int | None:
        """An id for a character, not white space, that the pre-tokenizer or the model drops. None lets it go."""
        return None

    @property
    def marks_drops(self) -> bool:
        return type(self).dropped is not Policy.dropped
