"""A query's text, and what can be learned from it without a database."""

import logging
import re
from functools import cached_property, lru_cache
from itertools import accumulate

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokens import Token, TokenType

from sqlduel import limits
from sqlduel.errors import UnsafeQueryError

logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # its warnings quote the user's SQL

_OPENERS = {TokenType.SELECT, TokenType.WITH, TokenType.VALUES, TokenType.TABLE, TokenType.L_PAREN}
_ORDER_ENDS = {TokenType.LIMIT, TokenType.OFFSET, TokenType.FETCH}
_VOLATILE = re.compile(r"(random\w*|rand|uuid\w*|gen_random_uuid|newid|clock_timestamp|timeofday)", re.I)
_STEP = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}


class Query:
    def __init__(self, sql: str, dialect: str) -> None:
        self.sql = sql
        self.dialect = dialect

    @cached_property
    def tokens(self) -> list[Token]:
        """Empty if the text cannot be split into tokens."""
        try:
            return Dialect.get_or_raise(self.dialect).tokenize(self.sql)
        except SqlglotError:
            return []

    @cached_property
    def depths(self) -> list[int]:
        """How many parentheses are open after each token."""
        return list(accumulate(_STEP.get(token.token_type, 0) for token in self.tokens))

    @cached_property
    def tree(self) -> exp.Expr | None:
        """None unless it parses as one statement. Shared, so copy it before changing it."""
        try:
            trees = Dialect.get_or_raise(self.dialect).parser().parse(self.tokens, self.sql)
        except (SqlglotError, RecursionError, ValueError, IndexError, AttributeError, TypeError):
            return None  # on odd input, sqlglot's function builders raise all of these
        return trees[0] if len(trees) == 1 and not isinstance(trees[0], exp.Command) else None

    @cached_property
    def essence(self) -> tuple[str, ...]:
        """Equal for texts that differ only in spacing, comments and the case of unquoted words."""
        texts = (self.sql[token.start : token.end + 1] for token in self.tokens)
        return tuple(text.upper() if re.fullmatch(r"[\w ]+", text, re.ASCII) else text for text in texts)

    @cached_property
    def ordered(self) -> bool:
        pairs = zip(self.tokens, self.depths, strict=True)
        return any(token.token_type == TokenType.ORDER_BY and not depth for token, depth in pairs)

    @cached_property
    def volatile(self) -> bool:
        """Whether two runs on the same data may differ."""
        return any(
            token.token_type == TokenType.TABLE_SAMPLE
            or (after.token_type == TokenType.L_PAREN and _VOLATILE.fullmatch(token.text))
            for token, after in zip(self.tokens, self.tokens[1:], strict=False)
        )

    @cached_property
    def follows_storage(self) -> bool:
        """Whether the order in which rows are stored can reach its values, past any ORDER BY."""
        if self.tree is None:
            return True
        kinds: tuple[type[exp.Expr], ...] = (exp.Window, exp.GroupConcat, exp.ArrayAgg, exp.JSONArrayAgg)
        if self.dialect == "sqlite":  # it allows bare columns beside aggregates, and takes a subquery's first row
            kinds += (exp.AggFunc, exp.Group, exp.Subquery)
        return bool(self.tree.find(*kinds)) or any(d.args.get("on") for d in self.tree.find_all(exp.Distinct))

    def tiebroken(self, width: int) -> list["Query"]:
        """The query with every tie in its ORDER BY and LIMIT clauses broken upwards, and downwards.

        The text is edited in place, since regenerating it from the tree could change its meaning.
        """
        variants = []
        for direction in ("ASC", "DESC") if self._open_ends and width else ():
            sql = self.sql
            for position, outermost, opening in self._open_ends:
                keys = ", ".join(f"{column} {direction}" for column in range(1, (width if outermost else 1) + 1))
                sql = f"{sql[:position]}{opening}{keys} {sql[position:]}"
            variant = Query(sql, self.dialect)
            variant.ordered, variant.tree = self.ordered, self.tree  # near enough, and parsing again is slow
            variants.append(variant)
        return variants

    @cached_property
    def _open_ends(self) -> list[tuple[int, bool, str]]:
        """Where another sort key can go, last first: the position, whether at the top level, and what leads in."""
        ends = []
        states = [""]  # for each open parenthesis: "", "select" or "order"
        end = 0
        for token in [*self.tokens, Token(TokenType.R_PAREN, ")")]:
            kind = token.token_type
            if kind in _ORDER_ENDS or kind == TokenType.R_PAREN:
                if states[-1] == "order" or (states[-1] == "select" and kind == TokenType.LIMIT):
                    ends.append((end, len(states) == 1, ", " if states[-1] == "order" else " ORDER BY "))
                states[-1] = ""
            if kind == TokenType.L_PAREN:
                states.append("")
            elif kind == TokenType.R_PAREN:
                states = states[:-1] or [""]
            elif kind == TokenType.SELECT:
                states[-1] = "select"
            elif kind == TokenType.ORDER_BY and (states[-1] or len(states) == 1):
                states[-1] = "order"
            end = token.end + 1
        return ends[::-1]

    def check(self) -> None:
        """Refuse anything but one query that only reads. The engines have guards of their own behind this."""
        if not self.sql:
            raise UnsafeQueryError("it is empty")
        if len(self.sql) > limits.SQL_CHARACTERS:
            raise UnsafeQueryError(f"it is longer than the limit of {limits.SQL_CHARACTERS:,} characters")
        if not self.tokens:
            raise UnsafeQueryError("it is not SQL, or a quote or comment in it is never closed")
        if self.tokens[0].token_type not in _OPENERS:
            raise UnsafeQueryError(f"it is not a query: it starts with {self.tokens[0].text[:20]!r}")
        if max(self.depths) > limits.SQL_NESTING:
            raise UnsafeQueryError(f"it is nested deeper than the limit of {limits.SQL_NESTING} parentheses")
        if min(self.depths) < 0 or self.depths[-1]:
            raise UnsafeQueryError("its parentheses do not match")
        if any(token.token_type == TokenType.SEMICOLON for token in self.tokens):
            raise UnsafeQueryError("it holds more than one statement")
        if self.tree and (node := self.tree.find(exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into, exp.Lock)):
            what = {"into": "SELECT INTO", "lock": "a row lock"}.get(node.key, node.key.upper())
            raise UnsafeQueryError(f"it does more than read: it has {what}")


@lru_cache(maxsize=1024)
def _remembered(sql: str, dialect: str) -> Query:
    return Query(sql, dialect)


def query(sql: str, dialect: str) -> Query:
    """Every stage needs the same few texts parsed, so short ones are remembered."""
    return _remembered(sql, dialect) if len(sql) < 2_000 else Query(sql, dialect)
