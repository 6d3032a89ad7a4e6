"""Marks where two queries differ, looking past case, spacing, quoting and the names of aliases."""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from operator import eq

# A lexer of our own, because sqlglot's needs the dialect, drops the spacing and raises on broken SQL.
_NAME = r"""(?:\w+|"[^"]*"|`[^`]*`)"""
_TOKEN = re.compile(
    rf"""(?P<blank>\s+|--[^\n]*|/\*.*?(?:\*/|\Z)|;)|(?P<literal>'(?:[^']|'')*'?|\d+\.\d+)
    |(?:(?P<owner>{_NAME})\.)?(?P<name>{_NAME})|[<>=!|:]+|.""",
    re.DOTALL | re.VERBOSE,
)
_MOST_STEPS = 30_000_000
"""difflib takes cubic time on repetitive text. Past this, all between the first and last difference is marked."""


@dataclass(frozen=True)
class Span:
    text: str
    marked: bool = False


@dataclass(frozen=True)
class _Word:
    key: str
    owner: str | None
    start: int
    end: int


def marked(sql: str, other: str) -> list[Span]:
    """`sql`, unchanged, in spans that say whether `other` has them too."""
    ours, theirs = _unmatched(_words(sql, aliases=False), _words(other, aliases=False))
    if not ours and not theirs:  # in a self-join, the aliases are the difference
        ours, _ = _unmatched(_words(sql, aliases=True), _words(other, aliases=True))
    flags = [False] * len(sql)
    end = 0
    for word in ours:
        start = end if end and not sql[end : word.start].strip(" ") else word.start
        end = word.end
        flags[start:end] = [True] * (end - start)
    runs = groupby(zip(sql, flags, strict=True), key=lambda pair: pair[1])
    return [Span("".join(character for character, _ in run), flag) for flag, run in runs]


def _unmatched(ours: list[_Word], theirs: list[_Word]) -> tuple[list[_Word], list[_Word]]:
    pairs = {
        i + step: j + step
        for i, j, size in _blocks([w.key for w in ours], [w.key for w in theirs])
        for step in range(size)
        if len({ours[i + step].owner, theirs[j + step].owner} - {None}) < 2
    }
    taken = set(pairs.values())
    return [w for i, w in enumerate(ours) if i not in pairs], [w for j, w in enumerate(theirs) if j not in taken]


def _blocks(ours: list[str], theirs: list[str]) -> list[tuple[int, int, int]]:
    """The runs that both have: where each starts in ours and in theirs, and its length."""
    head = _shared_start(ours, theirs)
    tail = _shared_start(ours[head:][::-1], theirs[head:][::-1])
    blocks = [(0, 0, head), (len(ours) - tail, len(theirs) - tail, tail)]
    ours, theirs = ours[head : len(ours) - tail], theirs[head : len(theirs) - tail]
    counts = Counter(theirs)
    if sum(1 + counts[key] for key in ours) * min(len(ours), len(theirs)) <= _MOST_STEPS:
        middle = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        blocks += [(head + i, head + j, size) for i, j, size in middle]
    return blocks


def _shared_start(ours: list[str], theirs: list[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, ours, theirs)))


def _words(sql: str, *, aliases: bool) -> list[_Word]:
    """Without `aliases`, a table's alias is left out where it is declared, and stands for the table where used."""
    tokens = [token for token in _TOKEN.finditer(sql) if not token["blank"]]
    owners = {_plain(token["owner"]) for token in tokens if token["owner"]}
    tables: dict[str, str] = {}
    kept: list[tuple[str, re.Match[str]]] = []
    for position, token in enumerate(tokens):
        key = _plain(token["name"]) if token["name"] else token[0]
        if not aliases and key in ("as", "inner"):
            continue
        lead = kept[-2][0] if kept[1:] and kept[-1][1]["name"] else None
        declared = lead in ("from", "join") and tokens[position - 1][0].casefold() == "as"
        if not aliases and (declared or (lead in ("from", "join", ",") and key in owners)):
            tables[key] = kept[-1][0]
        else:
            kept.append((key, token))
    named = {owner: tables.get(owner, owner) for owner in owners}
    return [_Word(key, named[_plain(t["owner"])] if t["owner"] else None, *t.span()) for key, t in kept]


def _plain(name: str) -> str:
    return name.strip('"`').casefold()
