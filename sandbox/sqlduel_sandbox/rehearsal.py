"""Made-up tasks, run ahead of the real one so that it finds its code imported and its memory mapped."""

import importlib
from collections.abc import Callable
from contextlib import suppress

from sqlduel_sandbox import program
from sqlduel_sandbox.protocol import Kind
from sqlduel_sandbox.wire import Database, Table, Task

# Loaded now, because some need shared libraries or packages that a confined child cannot reach.
_MODULES = ("calendar", "decimal", "fractions", "hashlib", "statistics", "numpy.ma", "numpy.rec", "tzdata")

_TABLE = Table(
    columns={"id": Kind.INTEGER, "name": Kind.TEXT, "pay": Kind.FLOAT, "day": Kind.DATE},
    rows=[(2, "a", 1.5, "2020-01-01"), (1, "b", None, None), (2, None, 2.5, "2021-01-01")],
)
_COMMON = (
    "result = t.loc[(t['pay'] > 1) & (t['name'] == 'a'), ['id', 'name']]",
    "result = t.merge(t[['id']], on='id').groupby('name')['pay'].sum().reset_index().sort_values('pay')",
)
_RARER = (
    "result = t.merge(t, on=['id', 'name'], how='left').drop_duplicates().groupby('id').agg(n=('pay_x', 'mean'))",
    "result = t[t['name'].str.contains('a') | t['id'].isin([1])]['name'].value_counts().nlargest(1)",
    "result = pd.concat([pd.to_datetime(t['day'].astype(str)).dt.year, pd.to_numeric(t['pay'])]).nunique()",
    "print(t); result = t.query('id > 1').pivot_table(index='id', columns='name', values='pay')",
    "result = t['missing']",
)


def warm_up() -> None:
    """For the runner, once."""
    for name in _MODULES:
        with suppress(ImportError):
            importlib.import_module(name)
    for source in (*_RARER, *_COMMON * 10):  # Python specialises the code that it runs often
        _run(source)


def touch_pages(until: Callable[[], bool]) -> None:
    """For a waiting child. The first write to each page after a fork copies it, which is most of a small run's cost."""
    for source in _COMMON:
        if not until():
            _run(source)


def _run(source: str) -> None:
    database = Database(tables={"t": _TABLE}, variables={"t": "t"})
    list(program.answers(Task(program=source, databases=[database], now="2020-01-01T00:00:00+00:00", zone="UTC")))
