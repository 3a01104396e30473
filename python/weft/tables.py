"""The result of a query, for pandas and for Arrow."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from weft import _analysis

if TYPE_CHECKING:
    import pandas


class ArrowStream:
    """A result for any library that reads Arrow's PyCapsule interface, such as Polars or DuckDB."""

    def __init__(self, result: "_analysis.Columns") -> None:
        self._result = result

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _analysis.arrow_stream(self._result)


class Column(NamedTuple):
    """See src/analysis/sql/result_column.h for what lies at the two addresses."""

    name: str
    layout: str
    rows: int
    cells_address: int
    kinds_address: int
    objects: list[object]  # each distinct text; or for the layout "objects", each row's value
    owner: object  # the addresses are valid while this lives


class Memory:
    """NumPy makes an array of this without a copy, and keeps it as long as the array."""

    def __init__(self, column: Column, address: int, item_type: str) -> None:
        self._owner = column.owner
        self.__array_interface__ = {
            "version": 3,
            "shape": (column.rows,),
            "typestr": item_type,
            "data": (address, False),
        }


def require(package: str, method: str) -> ModuleType:
    """Imports a package that Weft does not install."""
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        message = f"Trace.{method} needs {package}; install it, as with: pip install {package}"
        raise ModuleNotFoundError(message, name=package) from None


def to_data_frame(result: "_analysis.Columns") -> "pandas.DataFrame":
    import pandas

    columns = map(Column._make, _analysis.describe_columns(result))
    named = {column.name: _to_series(column) for column in columns}
    table: pandas.DataFrame = pandas.DataFrame(named, copy=False)
    return table


def _to_series(column: Column) -> "pandas.Series[Any]":
    import numpy
    import pandas

    if column.layout == "objects":
        return pandas.Series(column.objects, dtype=object)
    item_type = "=f8" if column.layout == "reals" else "=i8"
    values: Any = numpy.asarray(Memory(column, column.cells_address, item_type))
    if column.layout == "integers":
        is_null = numpy.asarray(Memory(column, column.kinds_address, "|u1")) == 0
        values = pandas.arrays.IntegerArray(values, is_null)
    elif column.layout == "texts":
        text_type = pandas.Series([""]).dtype  # object before pandas 3, and then str
        values = pandas.Series([None, *column.objects], dtype=text_type).values.take(values)
    series: pandas.Series[Any] = pandas.Series(values, dtype=values.dtype, copy=False)
    return series
