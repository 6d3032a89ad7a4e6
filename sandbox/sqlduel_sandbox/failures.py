"""The exception names that may leave the sandbox. A made-up name could spell out a row."""

import builtins

from sqlduel_sandbox.protocol import Failure

PROGRAM_FILE = "<program>"
MESSAGE_LENGTH = 1000

ERROR_NAMES = frozenset(
    {name for name, value in vars(builtins).items() if isinstance(value, type) and issubclass(value, BaseException)}
    | {"AxisError", "DTypePromotionError", "LinAlgError", "UFuncTypeError"}
    | {"ChainedAssignmentError", "DataError", "DateParseError", "DuplicateLabelError", "IncompatibleFrequency"}
    | {"IndexingError", "IntCastingNaNError", "InvalidIndexError", "MergeError", "NullFrequencyError"}
    | {"OutOfBoundsDatetime", "OutOfBoundsTimedelta", "SpecificationError", "UndefinedVariableError"}
    | {"UnsortedIndexError"}
)


def failure(error: BaseException) -> Failure:
    name = next(base.__name__ for base in type(error).__mro__ if base.__name__ in ERROR_NAMES)
    return Failure(error=name, line=_line(error), message=_message(error))


def _line(error: BaseException) -> int | None:
    line = error.lineno if isinstance(error, SyntaxError) and error.filename == PROGRAM_FILE else None
    trace = error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == PROGRAM_FILE:
            line = trace.tb_lineno
        trace = trace.tb_next
    return line


def _message(error: BaseException) -> str:
    try:
        return str(error)[:MESSAGE_LENGTH].encode(errors="replace").decode()
    except Exception:  # noqa: BLE001 - the program may have written this __str__
        return ""
