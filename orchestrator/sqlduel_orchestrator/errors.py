"""Why the queue turns a request down."""

from sqlduel.errors import BadRequestError, UnavailableError


class UnknownJobError(BadRequestError):
    pass


class UnknownDatabaseError(BadRequestError):
    pass


class ConflictError(BadRequestError):
    """The request contradicts the job that is stored under that id."""


class QueueFullError(UnavailableError):
    pass
