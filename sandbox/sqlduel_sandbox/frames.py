"""From cells to DataFrames. A column whose cells do not fit its kind keeps them as they are, as objects."""

import json
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from types import NoneType
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray

from sqlduel_sandbox.protocol import Kind
from sqlduel_sandbox.wire import Table

INFINITIES = {"infinity": datetime(9999, 12, 30, 23, 59, 59, 999999), "-infinity": datetime(1, 1, 2, 0, 0, 0, 1)}
"""Stand-ins that compare as PostgreSQL's do, and leave a day's room for a change of zone."""

_Array = NDArray[Any] | ExtensionArray
_INTERVAL = re.compile(r"P(-?\d+)DT(\d+)\.(\d{6})S")
_TEXT = pd.StringDtype(na_value=np.nan)


def frame(table: Table, zone: tzinfo | None) -> pd.DataFrame:
    kinds, rows = table["columns"], table["rows"]
    arrays = {name: _column([row[at] for row in rows], kind, zone) for at, (name, kind) in enumerate(kinds.items())}
    return pd.DataFrame(arrays, index=pd.RangeIndex(len(rows)), copy=False)


def _column(cells: Sequence[Any], kind: Kind, zone: tzinfo | None) -> _Array:
    types = set(map(type, cells))
    values = types - {NoneType}
    try:
        match kind:
            case Kind.INTEGER if values <= {int}:
                return _integers(cells) if NoneType in types else np.array(cells, np.int64)
            case Kind.INTEGER | Kind.FLOAT if str not in values or _only_infinite_text(cells):
                return np.array(cells, np.float64)
            case Kind.TEXT if values <= {str}:
                return pd.array(_objects(cells), _TEXT, copy=False)
            case Kind.BOOLEAN if set(cells) <= {True, False, None}:
                return pd.array(_each(bool, cells), "boolean") if NoneType in types else np.array(cells, bool)
            case Kind.DATE | Kind.TIMESTAMP:
                return pd.array(_each(_timestamp, cells), "datetime64[us]")
            case Kind.TIMESTAMPTZ:
                utc = pd.DatetimeIndex(_each(_timestamp, cells), dtype="datetime64[us]").tz_localize(UTC)
                return utc.tz_convert(zone).array
            case Kind.INTERVAL:
                return pd.array(_each(_interval, cells), "timedelta64[us]")
            case Kind.JSON:
                return _objects(_each(_document, cells))
    except (ValueError, TypeError, OverflowError):
        pass
    return _objects(cells)


def _integers(cells: Sequence[int | None]) -> _Array:
    """NaN for NULL, as programs expect from `read_sql`, unless floats would round the numbers."""
    floats = np.array(cells, np.float64)
    return pd.array(list(cells), "Int64") if (np.abs(floats) >= 2**53).any() else floats


def _only_infinite_text(cells: Sequence[object]) -> bool:
    return {cell for cell in cells if isinstance(cell, str)} <= {"Infinity", "-Infinity"}


def _timestamp(text: str) -> datetime:
    value = INFINITIES.get(text) or datetime.fromisoformat(text)
    return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value


def _interval(text: str) -> timedelta:
    if not (parts := _INTERVAL.fullmatch(text)):
        raise ValueError(text)
    return timedelta(*map(int, parts.groups()))


def _document(cell: object) -> object:
    try:
        return json.loads(cell) if isinstance(cell, str) else cell
    except ValueError:  # a document that is one string arrives without its quotes
        return cell


def _each(convert: Callable[[Any], object], cells: Sequence[object]) -> list[Any]:
    return [None if cell is None else convert(cell) for cell in cells]


def _objects(cells: Sequence[object]) -> NDArray[np.object_]:
    return np.fromiter(cells, object, len(cells))
