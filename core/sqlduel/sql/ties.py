"""Where a query leaves the order of rows open, and the sort keys that would settle it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from sqlglot import Token, TokenType

from sqlduel.sql.rewriting import NAME

MOST_ROUNDS = 8
_ORDER_ENDS = {TokenType.LIMIT, TokenType.OFFSET, TokenType.FETCH}
_COLUMN = re.compile(rf"(?:{NAME}\.)?{NAME}")
_COUNTS_ROWS = {"ROW_NUMBER", "NTILE", "LAG", "LEAD"}
"""Window functions that give tied rows different values."""


class OpenEnd(NamedTuple):
    position: int
    lead_in: str
    keys: list[str] | None
    """None for the outermost query, whose width only the engine knows."""
    starred: bool = False
    """Whether it may have more columns than `keys`."""


@dataclass
class _Level:
    """How far the scan has got within one pair of parentheses."""

    clause: str = ""
    positions: list[str] = field(default_factory=lambda: ["1"])
    columns: list[str] = field(default_factory=list)
    """The items of its select list that are plain columns."""
    starred: bool = False
    item: list[Token] = field(default_factory=list)
    numbering: bool = False
    """Whether the last function called is one of `_COUNTS_ROWS`."""

    def end_item(self, sql: str) -> None:
        kinds = [token.token_type for token in self.item]
        tokens = self.item[: kinds.index(TokenType.ALIAS)] if TokenType.ALIAS in kinds else self.item
        if tokens and _COLUMN.fullmatch(text := sql[tokens[0].start : tokens[-1].end + 1]):
            self.columns.append(text)
        self.starred |= kinds[-1:] == [TokenType.STAR]
        self.item = []


def settlements(sql: str, ends: Sequence[OpenEnd], width: int) -> Iterator[str]:
    """The text with every tie broken upwards, and downwards.

    Each of a subquery's columns leads in its turn, since any of them may be the one that the result shows.
    """
    rounds = max((MOST_ROUNDS if end.starred else len(end.keys) for end in ends if end.keys), default=1)
    for turn, direction in product(range(min(rounds, MOST_ROUNDS)), ("ASC", "DESC")):
        text = sql
        for position, lead_in, keys, starred in ends:
            first = [str(turn + 1)] if starred else (keys or [])[turn : turn + 1]
            chosen = dict.fromkeys(first + keys) if keys else range(1, width + 1)
            text = f"{text[:position]}{lead_in}{', '.join(f'{key} {direction}' for key in chosen)} {text[position:]}"
        yield text


def open_ends(sql: str, tokens: Sequence[Token]) -> list[OpenEnd]:
    """Last first, so that an edit at one does not move the others."""
    ends: list[OpenEnd] = []
    levels = [_Level()]
    last = Token(TokenType.L_PAREN, "(")
    for token in [*tokens, Token(TokenType.R_PAREN, ")")]:
        kind, level = token.token_type, levels[-1]
        if level.clause == "select":
            _read_select_list(level, token, sql)
        if kind in _ORDER_ENDS or kind == TokenType.R_PAREN:
            if level.clause == "window order":
                ends.append(OpenEnd(last.end + 1, ", ", level.columns))
            elif level.clause == "order" or (level.clause and kind != TokenType.R_PAREN):
                lead_in = ", " if level.clause == "order" else " ORDER BY "
                starred = level.starred and kind != TokenType.R_PAREN  # without a LIMIT, the order picks no rows
                ends.append(OpenEnd(last.end + 1, lead_in, level.positions if levels[1:] else None, starred))
            level.clause = ""
        if kind in (TokenType.L_PAREN, TokenType.L_BRACKET):
            window = last.token_type == TokenType.OVER and level.numbering
            levels.append(_Level("window", columns=level.columns) if window else _Level())
            level.numbering = last.text.upper() in _COUNTS_ROWS
        elif kind in (TokenType.R_PAREN, TokenType.R_BRACKET):
            levels = levels[:-1] or [_Level()]
        elif kind == TokenType.SELECT:
            levels[-1] = _Level("select")
        elif kind in (TokenType.ROWS, TokenType.RANGE) and level.clause == "window order":
            level.clause = ""
        elif kind == TokenType.ORDER_BY and (level.clause or len(levels) == 1):
            level.clause = "window order" if level.clause == "window" else "order"
        elif (last.token_type, token.text.upper()) == (TokenType.WITH, "TIES") and ends:
            ends.pop()
        last = token
    return [end for end in reversed(ends) if end.keys != []]


def _read_select_list(level: _Level, token: Token, sql: str) -> None:
    if token.token_type == TokenType.COMMA:
        level.end_item(sql)
        level.positions.append(str(len(level.positions) + 1))
    elif token.token_type == TokenType.FROM:
        level.end_item(sql)
        level.clause = "from"
    else:
        level.item.append(token)
