"""The one definition of a cell: what a database value and a pandas value both become."""

import json
import math
from datetime import UTC, datetime, timedelta
from decimal import Decimal

Cell = None | bool | int | float | str
Row = tuple[Cell, ...]


def cell(value: object) -> Cell:
    """Reduce a plain Python value to one that survives JSON unchanged."""
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else None if math.isnan(value) else str(Decimal(value))
        case Decimal():
            whole = value.is_finite() and value.adjusted() < 300 and value == value.to_integral_value()
            return int(value) if whole else cell(float(value))
        case datetime():
            return (value.astimezone(UTC) if value.tzinfo else value).isoformat(sep=" ")
        case timedelta():
            return f"P{value.days}DT{value.seconds}.{value.microseconds:06}S"
        case bytes() | bytearray() | memoryview():
            return "\\x" + value.hex()
        case list() | tuple() | dict():
            return json.dumps(value, default=cell, sort_keys=True, ensure_ascii=False)
        case _:
            return str(value)
