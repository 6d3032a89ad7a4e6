"""The kinds of failure. Every message is safe to show: it holds no secret."""


class SqlduelError(Exception):
    pass


class BadRequestError(SqlduelError):
    """The input or the set-up is wrong, or a service refused. Trying again will not help."""


class UnavailableError(SqlduelError):
    """A service is down or busy. The same stage may work later."""

    def __init__(self, message: str, *, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait
        """The seconds that the service asked us to wait."""


class RejectedError(SqlduelError):
    """The model's answer will not do. The message is sent back to it, so it holds no real value."""


class QueryError(SqlduelError):
    """A query failed. The message may quote rows, so it never goes to the model."""


class UnsafeQueryError(QueryError):
    """A query was not run, because it might do more than read."""


class QueryTimeoutError(QueryError):
    pass


class ResultTooLargeError(QueryError):
    pass


class IllegalRowsError(SqlduelError):
    """Rows break a type, key or constraint of the schema."""


class UnreproducibleError(SqlduelError):
    """A witness cannot be built for this schema or these queries."""
