"""Making values that suit a column."""

import json
import re
from datetime import date, timedelta
from uuid import UUID

from sqlduel.schema import Column
from sqlduel_sandbox.cells import Cell
from sqlduel_sandbox.protocol import Kind

DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
_DATED = (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMPTZ)
_BY_TYPE = {
    "time": "{hour:02}:30:00",
    "inet": "192.0.2.{n}",
    "cidr": "192.0.2.{n}/32",
    "macaddr": "02:00:00:00:00:{hour:02}",
    "bytea": "\\x{hour:02}",
    "blob": "\\x{hour:02}",
    "money": "{n}",
    "point": "({n},{n})",
    "int4range": "[{n},{n}5)",
    "int8range": "[{n},{n}5)",
    "numrange": "[{n},{n}5)",
    "daterange": "[{day},{day}]",
    "tsrange": "[{day},{day}]",
    "tstzrange": "[{day},{day}]",
    "hstore": "key=>{n}",
    "ltree": "top.n{n}",
    "date": "{day}",
    "datetime": "{day} {hour:02}:30:00",
    "timestamp": "{day} {hour:02}:30:00",
}


def made_up(column: Column, n: int) -> Cell:
    """The column's nth invented value, counted from 1. It owes nothing to any real row."""
    if column.type.endswith("]"):
        item_type = column.type.rstrip("[]")
        numeric = re.match(r"(small|big)?int|numeric|real|double", item_type)
        kind = Kind.INTEGER if numeric else Kind.BOOLEAN if item_type == "boolean" else Kind.TEXT
        item = column.model_copy(update={"type": item_type, "kind": kind})
        return json.dumps([made_up(item, n + step) for step in range(1 + n % 2)])
    if column.labels:
        return column.labels[n % len(column.labels)]
    family = re.split(r"\W", column.type.lower())[0]
    match column.kind:
        case Kind.INTEGER:
            return n % 2 if "bool" in family else n if column.largest is None else int(n % (column.largest + 1))
        case Kind.FLOAT:
            small = column.largest is not None and column.largest < 99
            return fitted((column.largest or 0) * (n % 20) / 20 if small else n + n % 4 / 4, column) or 0
        case Kind.BOOLEAN:
            return bool(n % 2)
        case Kind.INTERVAL:
            return f"P{n}DT0.000000S"
        case Kind.JSON:
            return json.dumps({"key": n})
    if family == "uuid":
        return str(UUID(int=n))
    if family in ("", "text", "varchar") and re.search(r"(^|_)date|date$|_at$|birthday|^dob$", column.name.lower()):
        family = "date"
    if "mail" in column.name.lower() and not column.formatted and (column.length or 99) > 20:
        return f"user{n}@example.com"
    if family == "bit":
        width = int(re.sub(r"\D", "", column.type) or 8)
        return f"{n % 2**width:0{width}b}"
    if family == "vector":
        return str([n] * int(re.sub(r"\D", "", column.type) or 3))
    if family in _BY_TYPE:
        day = date(2020, 1, 15) + timedelta(days=n * 137 % 2000)
        return _BY_TYPE[family].format(n=n % 250, hour=n % 24, day=day)
    return f"{column.name[:12]} {n}"[-(column.length or 99) :].strip()


def fitted(value: Cell, column: Column) -> Cell:
    """The value as this column would hold it; None if it cannot."""
    if value is None or (column.labels and column.kind != Kind.JSON):
        return value if value in column.labels else None
    if column.kind in (Kind.INTEGER, Kind.FLOAT):
        number = as_number(value)
        if number is None or abs(number) > (column.largest or 1e300):
            return None
        if column.kind == Kind.FLOAT:
            return number if column.scale is None else round(number, column.scale)
        return int(number) if number == int(number) and abs(number) < 2**63 else None
    if column.kind == Kind.BOOLEAN:
        return {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}.get(str(value).lower())
    text = str(value)
    if column.kind in _DATED:
        return (text[:10] if column.kind == Kind.DATE else text) if as_date(text) else None
    if column.kind == Kind.JSON and not _is_document(text, column):
        return None
    if column.kind == Kind.INTERVAL and not re.fullmatch(
        r"P-?\d+DT\d+\.\d+S|-?\d+( (min|hour|day|week|mon)\w*)?", text
    ):
        return None
    if column.type == "uuid" and not re.fullmatch(r"[\da-fA-F]{8}(-?[\da-fA-F]{4}){3}-?[\da-fA-F]{12}", text):
        return None
    return text if len(text) <= (column.length or len(text)) else None


def _is_document(text: str, column: Column) -> bool:
    try:
        return isinstance(json.loads(text), list if column.type.endswith("]") else list | dict | str)
    except (ValueError, RecursionError):
        return False


def as_number(value: Cell) -> int | float | None:
    if not isinstance(value, str):
        return int(value) if isinstance(value, bool) else value
    if re.fullmatch(r"-?\d{1,18}", value):
        return int(value)
    return float(value) if re.fullmatch(r"-?\d{0,18}\.?\d{1,18}(e-?\d\d?)?", value) else None


def as_date(value: Cell) -> date | None:
    found = DATE.match(value) if isinstance(value, str) else None
    try:
        return date(*map(int, found.groups())) if found else None
    except ValueError:
        return None


def shifted(value: Cell, steps: int) -> Cell:
    """A value of the same format, that many steps up or down: units, days or a changed ending."""
    if not isinstance(value, str):
        return value if value is None else not value if isinstance(value, bool) else round(value + steps, 9)
    if day := as_date(value):
        ordinal = min(max(day.toordinal() + steps, 1), date.max.toordinal())
        return f"{date.fromordinal(ordinal)}{value[10:]}"
    if digits := re.search(r"\d{1,9}(?=\D*$)", value[-40:]):
        start, end = (len(value) - len(value[-40:]) + edge for edge in digits.span())
        return f"{value[:start]}{abs(int(digits[0]) + steps):0{len(digits[0])}}{value[end:]}"
    return value[:-1] if steps < 0 else f"{value} {steps + 1}"


def lookalike(value: str) -> str:
    """A made-up value in the same format."""
    if as_date(value):
        return "2001-02-03" + re.sub(
            r"\d", "0", lookalike(value[10:]) if len(value) > 35 else _masked(value[10:], "TZ")
        )
    return _masked(value[:24], "")


def _masked(text: str, kept: str) -> str:
    return "".join(
        c if c in kept or (c.isascii() and not c.isalnum()) else "1" if c.isdigit() else "X" if c.isupper() else "x"
        for c in text
    )
