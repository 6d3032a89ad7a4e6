"""From whatever a program left in `result` to a table of cells."""

from collections.abc import Iterable, Iterator, Mapping, Set, ValuesView
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from sqlduel_sandbox.cells import Cell, Row, cell
from sqlduel_sandbox.frames import INFINITIES

_Column = tuple[object, Iterable[object]]
_INFINITE = {instant: word for word, instant in INFINITIES.items()}
_SEQUENCES = (list, tuple, np.ndarray, pd.Series, pd.Index, ExtensionArray)


def tabulate(result: object) -> tuple[list[str], list[Row]]:
    # Column by column, because a row of a DataFrame turns its integers into floats.
    columns = _columns(result)
    return [_label(name) for name, _ in columns], list(zip(*(_cells(values) for _, values in columns), strict=True))


def _columns(result: object) -> list[_Column]:
    match result:
        case pd.DataFrame():
            return [*_keys(result), *result.items()]
        case pd.Series():
            return _series(result)
        case pd.Index():
            return [(name, result.get_level_values(level)) for level, name in enumerate(result.names)]
        case np.ndarray() if result.ndim == 0:
            return [(None, [result[()]])]
        case np.ndarray() if result.dtype.names:
            return [(name, result[name]) for name in result.dtype.names]
        case np.ndarray() if result.ndim == 2:
            return list(enumerate(result.T))
        case Mapping() if result and all(isinstance(value, _SEQUENCES) for value in result.values()):
            return list(result.items())
        case Mapping() | tuple():
            return _records([result])
        case Set():
            return _records(sorted(result, key=repr))
        case list() | range() | np.ndarray() | ExtensionArray() | ValuesView() | Iterator():
            return _records(list(result))
    if pd.api.types.is_scalar(result):
        return [(None, [result])]
    raise TypeError(f"`result` must be a DataFrame, not a {type(result).__name__}.")


def _keys(table: pd.DataFrame) -> list[_Column]:
    """A named index holds group keys, which belong to the answer unless a column repeats them."""
    named = [(name, table.index.get_level_values(at)) for at, name in enumerate(table.index.names) if name is not None]
    return [
        (name, keys)
        for name, keys in named
        if not any(label == name and _cells(values) == _cells(keys) for label, values in table.items())
    ]


def _series(series: "pd.Series[Any]") -> list[_Column]:
    if series.index.names == [None]:
        if series.name in ("count", "proportion") and series.index.inferred_type == "string":  # from value_counts
            return [(None, series.index), (series.name, series)]
        if len(series) and series.index.inferred_type == "string":  # labelled by column, as `df.iloc[0]` is: one row
            return [(name, [value]) for name, value in series.items()]
    return _columns(series.to_frame(_label(series.name)))


def _records(items: list[Any]) -> list[_Column]:
    if items and all(isinstance(item, Mapping | pd.Series) for item in items):
        names = dict.fromkeys(name for item in items for name in item.keys())  # noqa: SIM118 - a Series yields values
        return [(name, [item.get(name) for item in items]) for name in names] or [(None, [])]
    if items and all(isinstance(item, _SEQUENCES) for item in items):
        if len(set(map(len, items))) > 1:
            raise ValueError("The rows of `result` differ in length.")
        return list(enumerate(zip(*items, strict=True))) or [(None, [])]
    return [(None, items)]


def _label(name: object) -> str:
    if isinstance(name, tuple):
        return "_".join(str(part) for part in name if part != "")
    return "result" if name is None else str(name)


def _cells(values: Iterable[object]) -> list[Cell]:
    items = values.tolist() if isinstance(values, pd.Series | pd.Index) else values
    return [cell(item if type(item) in (int, str, float) else _plain(item)) for item in items]


def _plain(value: Any) -> object:
    match value:
        case _ if value is pd.NA or value is pd.NaT:
            return None
        case np.datetime64():
            return _plain(pd.Timestamp(value))
        case np.timedelta64():
            return _plain(pd.Timedelta(value))
        case np.floating():
            return cell(float(value))
        case np.generic():
            return value.item()
        case pd.Timestamp():
            return _plain(value.to_pydatetime(warn=False))
        case datetime():
            return _INFINITE.get(value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value, value)
        case float():
            return cell(value)
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case Set():
            return sorted(map(_plain, value), key=repr)
        case _ if isinstance(value, _SEQUENCES):
            return [_plain(item) for item in value]
    return value
