"""Regular expressions that are matched one character at a time, with the priorities of a backtracking engine.

Covers what splitting rules use: classes, groups, alternation, greedy and lazy repeats, and a one-character `(?!...)`.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import groupby
from typing import NamedTuple

from tokenizers import Regex, normalizers

from ...errors import clip

ASCII = "".join(map(chr, range(128)))
MAX_REPEAT = 64

_ONE_CHARACTER = r"\[\^?(?:\\.|[^\[\]\\])+\]|\\[pP]\{\w+\}|\\x[0-7][0-9a-fA-F]|\\[dDsSwWnrtfv\W_]|[^\\()\[{}|?*+^$]"
_LEXEME = re.compile(
    rf"\(\?!(?P<guard>{_ONE_CHARACTER})\)|(?P<character>{_ONE_CHARACTER})|(?P<open>\((?:\?:|(?!\?)))|(?P<close>\))"
    r"|(?P<bar>\|)|(?P<repeat>(?:[?*+]|\{\d+,\d*\})\??|\{\d+\})|(?P<other>.)",
    re.DOTALL,
)


class InexpressibleError(Exception):
    """The tables cannot give the backend's answer, so the backend has to. The message names what is in the way."""


class Step(NamedTuple):
    """An instruction: take one of `characters`, or without them branch to `targets` unless `forbidden` comes next.

    The sets list ASCII. For the rest of Unicode, each also holds the regex of its class, in brackets.
    """

    targets: tuple[int, ...]
    characters: frozenset[str] | None = None
    forbidden: frozenset[str] = frozenset()


class Term(NamedTuple):
    body: list[list[Term]] | Step
    least: int = 1
    most: int | None = 1
    is_lazy: bool = False


# The ways that a match can go on, best first: (instruction, characters that must not come next).
Threads = tuple[tuple[int, frozenset[str]], ...]
ACCEPT = 0
CERTAIN_MATCH: tuple[int, frozenset[str]] = (ACCEPT, frozenset())


class Pattern:
    def __init__(self, source: str) -> None:
        self._program = [Step((), frozenset())]
        self._advanced: dict[tuple[Threads, str], tuple[bool, Threads]] = {}
        self.start = self._follow([self._compile(_parse(_LEXEME.finditer(source)), ACCEPT)])
        if any(at == ACCEPT for at, _ in self.start):
            raise InexpressibleError(f"the regex {clip(source)}, which matches empty text")

    def advance(self, threads: Threads, character: str) -> tuple[bool, Threads]:
        """Whether a match can end before `character` ("" at the end of the text), and the threads after it."""
        if not character.isascii():
            return self._advance(threads, character)
        if (found := self._advanced.get((threads, character))) is None:
            found = self._advanced[threads, character] = self._advance(threads, character)
        return found

    def _advance(self, threads: Threads, character: str) -> tuple[bool, Threads]:
        targets: list[int] = []
        contains = frozenset.__contains__ if character.isascii() else _contains_beyond_ascii
        for at, forbidden in threads:
            if contains(forbidden, character):
                continue
            if at == ACCEPT:
                return True, self._follow(targets)
            if contains(self._program[at].characters or frozenset(), character):
                targets += self._program[at].targets
        return False, self._follow(targets)

    def _follow(self, targets: list[int]) -> Threads:
        threads, seen = [], set()
        stack: list[tuple[int, frozenset[str]]] = [(at, frozenset()) for at in reversed(targets)]
        while stack and CERTAIN_MATCH not in seen:
            at, forbidden = thread = stack.pop()
            if thread in seen:
                continue
            seen.add(thread)
            step = self._program[at]
            if step.characters is None:
                stack += [(target, forbidden | step.forbidden) for target in reversed(step.targets)]
            else:
                threads.append(thread)
        return tuple(threads)

    def _add(self, step: Step) -> int:
        self._program.append(step)
        return len(self._program) - 1

    def _compile(self, body: list[list[Term]] | Step, then: int) -> int:
        if isinstance(body, Step):
            return self._add(body._replace(targets=(then,)))
        entries = []
        for terms in body:
            entry = then
            for term in reversed(terms):
                entry = self._compile_repeat(term, entry)
            entries.append(entry)
        return self._add(Step(tuple(entries)))

    def _compile_repeat(self, term: Term, then: int) -> int:
        def choice(once_more: int) -> Step:
            return Step((then, once_more) if term.is_lazy else (once_more, then))

        entry = then
        if term.most is None:
            entry = self._add(Step(()))
            self._program[entry] = choice(self._compile(term.body, entry))
        else:
            for _ in range(term.most - term.least):
                entry = self._add(choice(self._compile(term.body, entry)))
        for _ in range(term.least):
            entry = self._compile(term.body, entry)
        return entry


def _parse(lexemes: Iterator[re.Match[str]]) -> list[list[Term]]:
    branches: list[list[Term]] = [[]]
    previous = None
    for lexeme in lexemes:
        kind, terms = lexeme.lastgroup, branches[-1]
        if kind == "close":
            break
        if kind == "bar":
            branches.append([])
        elif kind == "open":
            terms.append(Term(_parse(lexemes)))
        elif kind == "character":
            terms.append(Term(Step((), _members(lexeme[kind]))))
        elif kind == "guard":
            terms.append(Term(Step((), None, _members(lexeme[kind]))))
        elif kind == "repeat" and previous in ("open", "character"):
            terms[-1] = _repeated(terms[-1], lexeme[kind])
        else:
            raise InexpressibleError(f"the {lexeme[0]!r} at index {lexeme.start()} of the regex {clip(lexeme.string)}")
        previous = kind
    return branches


def _repeated(term: Term, repeat: str) -> Term:
    is_lazy = len(repeat) > 1 and repeat.endswith("?")
    repeat = repeat[:-1] if is_lazy else repeat
    bounds = {"?": "0,1", "*": "0,", "+": "1,"}.get(repeat, repeat[1:-1]).split(",")
    least, most = int(bounds[0]), int(bounds[-1]) if bounds[-1] else None
    # Engines disagree on a loop whose body can match nothing.
    if max(least, most or 0) > MAX_REPEAT or (most != 1 and _can_be_empty(term)) or (most is not None and most < least):
        raise InexpressibleError(f"the repeat {repeat!r} in a regex")
    return Term(term.body, least, most, is_lazy)


def _can_be_empty(term: Term) -> bool:
    if isinstance(term.body, Step):
        return term.least == 0 or term.body.characters is None
    return term.least == 0 or any(all(map(_can_be_empty, terms)) for terms in term.body)


@cache
def _members(character_class: str) -> frozenset[str]:
    """Asks the backend's own regex engine, because dialects differ on classes such as `\\s`."""
    return frozenset(ASCII) - frozenset(_remover(character_class).normalize_str(ASCII)) | {f"({character_class})"}


@cache
def _remover(character_class: str) -> normalizers.Replace:
    return normalizers.Replace(Regex(character_class), "")


@lru_cache(maxsize=1 << 12)
def _contains_beyond_ascii(members: frozenset[str], character: str) -> bool:
    return any(not _remover(member).normalize_str(character) for member in members if len(member) > 1)


def is_one_character(source: str) -> bool:
    return re.fullmatch(_ONE_CHARACTER, source) is not None


def escape(text: str) -> str:
    """Escapes only what is syntax in every dialect: JavaScript rejects a needless backslash."""
    return re.sub(r"[\\^$.*+?()\[\]{}|/]", r"\\\g<0>", text)


def longest_of(words: Iterable[str], not_before: dict[str, str] | None = None) -> str:
    """A regex, shaped like a trie, for the longest of `words`. A word is passed over before its `not_before`."""
    guards = not_before or {}

    def branch(group: list[str], depth: int) -> str:
        choices = []
        longer = (word for word in group if len(word) > depth)
        for character, followers in groupby(longer, key=lambda word: word[depth]):
            choices.append(escape(character) + branch(list(followers), depth + 1))
        if len(group[0]) == depth:
            choices.append("".join(f"(?!{escape(character)})" for character in guards.get(group[0], "")))
        return choices[0] if len(choices) == 1 else f"(?:{'|'.join(choices)})"

    return branch(sorted(set(words)), 0)
