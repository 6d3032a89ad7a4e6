"""Connections whose values arrive as cells, and whose errors hold no password."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import TextLoader

from sqlduel.engines.pool import Pool
from sqlduel.errors import BadRequestError, UnavailableError

Connection = psycopg.Connection[tuple[Any, ...]]

_AS_TEXT = (
    "date",
    "timestamp",
    "time",
    "timetz",
    "int4range",
    "int8range",
    "numrange",
    "daterange",
    "tsrange",
    "tstzrange",
)
_REFUSAL = re.compile(
    "authentication failed|does not exist|no password|pg_hba|permission denied|not permitted|invalid "
)


class _Instant(Loader):
    def load(self, data: Buffer) -> datetime | str:
        text = bytes(data).decode()
        try:
            return datetime.fromisoformat(text)
        except ValueError:  # infinity, or BC
            return text


class _Document(Loader):
    def load(self, data: Buffer) -> str:
        return json.dumps(json.loads(bytes(data)), sort_keys=True, ensure_ascii=False)


class _Padded(Loader):
    def load(self, data: Buffer) -> str:
        return bytes(data).decode().rstrip(" ")  # the padding of char(n) means nothing to PostgreSQL


def address(url: str) -> tuple[str, str, str]:
    """The host, port and database."""
    try:
        parts = conninfo_to_dict(url)
    except psycopg.Error:
        raise BadRequestError("the PostgreSQL URL is malformed; percent-encode any special characters in it") from None
    host, port, name = (str(parts.get(key) or "") for key in ("host", "port", "dbname"))
    if "@" in host + name or not re.fullmatch(r"[\d,]*", port):  # then part of the password was taken for one of these
        raise BadRequestError("the PostgreSQL URL is malformed; percent-encode any @ or / in its password")
    return host.replace("localhost", "127.0.0.1"), port or "5432", name or str(parts.get("user", ""))


@contextmanager
def borrowed(pool: Pool[Connection], url: str, purpose: str) -> Iterator[Connection]:
    """A connection in autocommit mode. Whatever transaction is begun on it is rolled back."""
    while True:
        connection = pool.take((url, purpose), lambda: _connect(url, purpose))
        with suppress(psycopg.OperationalError):
            connection.execute("")
            break
        connection.close()  # the server restarted while it was idle
    try:
        yield connection
    except (psycopg.OperationalError, psycopg.errors.IdleInTransactionSessionTimeout) as error:
        raise UnavailableError(f"the {purpose} database failed: {first_line(error)}") from None
    finally:
        try:
            # Behind a pooler, the source's session may hold other clients' prepared statements.
            connection.execute("ROLLBACK" if purpose == "source" else "ROLLBACK; DEALLOCATE ALL")
            pool.give((url, purpose), connection)
        except psycopg.Error:
            connection.close()


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def settings(seconds: float, **more: str) -> str:
    """Limits, and the formats that the loaders and `literal` rely on, until the transaction ends."""
    chosen = {
        "statement_timeout": str(max(1, round(seconds * 1000))),
        "idle_in_transaction_session_timeout": "5min",
        "standard_conforming_strings": "on",
        "intervalstyle": "postgres",
        "bytea_output": "hex",
        "extra_float_digits": "1",
        "synchronize_seqscans": "off",
        "jit": "off",  # compiling cannot be interrupted, and takes longer than a catalog query
        **more,
    }
    return "SET LOCAL datestyle = ISO; " + "; ".join(f"SET LOCAL {k} = {literal(v)}" for k, v in chosen.items())


def first_line(error: psycopg.Error) -> str:
    return (error.diag.message_primary or str(error)).partition("\n")[0][:500]


def _connect(url: str, purpose: str) -> Connection:
    address(url)
    try:
        connection = psycopg.connect(
            url,
            autocommit=True,
            prepare_threshold=None,
            connect_timeout=10,
            client_encoding="utf8",
            application_name=f"sqlduel-{purpose}",
        )
    except psycopg.Error as error:
        kind = BadRequestError if _REFUSAL.search(str(error)) else UnavailableError
        raise kind(f"cannot connect to the {purpose} database: {first_line(error)}") from None
    loaders = {"timestamptz": _Instant, "json": _Document, "jsonb": _Document, "bpchar": _Padded}
    for name, loader in (dict.fromkeys(_AS_TEXT, TextLoader) | loaders).items():
        connection.adapters.register_loader(name, loader)
    return connection
