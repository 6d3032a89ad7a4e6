"""A query's text, and what can be learned from it without a database."""

import logging
import re
from functools import cached_property, lru_cache
from itertools import accumulate

from sqlglot import Dialect, Token, TokenType, exp
from sqlglot.errors import SqlglotError

from sqlduel import limits
from sqlduel.errors import UnsafeQueryError
from sqlduel.sql.rewriting import first_match
from sqlduel.sql.ties import OpenEnd, open_ends, settlements

logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # its warnings quote the user's SQL

VOLATILE = (
    r"(?:random(?:_normal|blob)?|gen_random_\w+|uuidv\d|uuid_generate_v[14]\w*|array_(?:shuffle|sample)"
    r"|clock_timestamp|timeofday)(?=\s*\()|tablesample\b"
)
_OPENERS = {TokenType.SELECT, TokenType.WITH, TokenType.VALUES, TokenType.TABLE, TokenType.L_PAREN}
_PLAIN_AGGREGATES = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max)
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
        # Without a budget, sqlglot backtracks for hours over 30 nested calls, or 30 joins with no ON.
        parser = Dialect.get_or_raise(self.dialect).parser(max_nodes=20_000 + 4 * len(self.tokens))
        try:
            trees = parser.parse(self.tokens, self.sql)
        except (SqlglotError, RecursionError, ValueError, IndexError, AttributeError, TypeError):
            return None  # on odd input, sqlglot's function builders raise all of these
        return trees[0] if len(trees) == 1 and not isinstance(trees[0], exp.Command) else None

    @cached_property
    def essence(self) -> tuple[str, ...]:
        """Equal for texts that differ only in spacing, comments and the case of unquoted words."""
        if len(self.sql) > limits.SQL_CHARACTERS or not self.tokens:
            return (self.sql,)
        texts = (self.sql[token.start : token.end + 1] for token in self.tokens)
        return tuple(text.upper() if re.fullmatch(r"[\w ]+", text, re.ASCII) else text for text in texts)

    @cached_property
    def ordered(self) -> bool:
        pairs = zip(self.tokens, self.depths, strict=True)
        return any(token.token_type == TokenType.ORDER_BY and not depth for token, depth in pairs)

    @cached_property
    def volatile(self) -> bool:
        """Whether two runs on the same data may differ."""
        return bool(first_match(self.sql, VOLATILE, self.dialect))

    @cached_property
    def follows_storage(self) -> bool:
        """Whether the order in which rows are stored can reach its values, past what `tiebroken` shows."""
        return self.tree is None or any(map(self._follows_storage, self.tree.walk()))

    def _follows_storage(self, node: exp.Expr) -> bool:
        if self.dialect == "sqlite":  # it allows bare columns beside aggregates, and takes a subquery's first row
            return isinstance(node, exp.Window | exp.AggFunc | exp.Anonymous | exp.Group | exp.Subquery | exp.CTE)
        if isinstance(node, exp.Limit | exp.Offset | exp.Fetch):
            return node.parent is not self.tree or bool(self.tree and self.tree.is_star)  # json cannot be sorted
        if isinstance(node, exp.Distinct):
            return bool(node.args.get("on"))
        gathers = exp.Window | exp.AggFunc | exp.Anonymous | exp.JSONArrayAgg | exp.Array
        return isinstance(node, gathers) and not isinstance(node, _PLAIN_AGGREGATES)

    def tiebroken(self, width: int) -> list["Query"]:
        """The query with every tie under its ORDER BY, LIMIT and row numbers broken upwards, and downwards.

        The text is edited in place, since regenerating it from the tree could change its meaning.
        """
        variants = []
        for sql in settlements(self.sql, self._open_ends, width) if self._open_ends and width else ():
            variant = Query(sql, self.dialect)
            variant.ordered, variant.tree = self.ordered, self.tree  # near enough, and parsing again is slow
            variants.append(variant)
        return variants

    @cached_property
    def _open_ends(self) -> list[OpenEnd]:
        return open_ends(self.sql, self.tokens)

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
