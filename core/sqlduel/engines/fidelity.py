"""What a witness cannot reproduce, whatever the engine."""

from collections.abc import Callable

from sqlduel.errors import QueryTimeoutError, ResultTooLargeError, UnreproducibleError
from sqlduel.results import Outcome
from sqlduel.schema import Schema
from sqlduel.sql.query import VOLATILE, Query
from sqlduel.sql.rewriting import first_match

MOST_OVERRUNS = 8
_SURROUNDINGS = {
    "sqlite": r'"?(?:sqlite_(?:master|schema|sequence|stat\d)|dbstat)\b|pragma_\w+(?=\s*\()',
    "postgres": r"(?:information_schema|pg_catalog(?=\.pg_)|pg_(?:tables|views|indexes)|(?:current_|session_)?user"
    r"|current_(?:role|schemas?|catalog|database|setting)|tableoid|ctid|xmin|xmax)\b",
}


def check_reproducible(sql: str, dialect: str, subject: str) -> None:
    if found := first_match(sql, f"{VOLATILE}|{_SURROUNDINGS[dialect]}", dialect):
        raise UnreproducibleError(f"{subject} uses {found.strip(chr(34))}, which depends on more than the tables' rows")


def code_of(schema: Schema) -> list[str]:
    """The statements that define its views and functions, all of which a copy can reproduce."""
    code = [sql for sql in schema.ddl if sql.startswith(("CREATE VIEW", "CREATE OR REPLACE FUNCTION"))]
    for sql in code:
        check_reproducible(sql, schema.dialect, "a view or function")
    return code


class Patience:
    """A search runs hundreds of trials, which must not each take the whole time limit."""

    def __init__(self) -> None:
        self._overruns = 0

    def run(self, run: Callable[[Query], Outcome], query: Query) -> Outcome:
        try:
            return run(query)
        except (QueryTimeoutError, ResultTooLargeError):
            self._overruns += 1
            if self._overruns >= MOST_OVERRUNS:
                raise UnreproducibleError("a candidate keeps passing the time or size limit on test rows") from None
            raise
