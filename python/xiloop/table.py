"""The tables in evidence."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ._xiloop import Parts


class Table:
    """A table on disk, read only when it is used.

    It has the Arrow PyCapsule interface: pass it to `polars.DataFrame`, `pyarrow.table` or
    `pandas.DataFrame.from_arrow`. For one that is larger than memory, use `polars.scan_parquet(table.files)`.
    """

    def __init__(self, name: str, files: Sequence[Path]) -> None:
        self.name = name
        self.files = list(files)
        self._parts = Parts(self.files)

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return self._parts.columns()

    def __len__(self) -> int:
        return self._parts.rows()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream of all the rows, in the table's own schema."""
        return self._parts.stream()

    def to_polars(self) -> Any:
        """The table as a `polars.DataFrame`."""
        import polars

        return polars.DataFrame(self)

    def to_pyarrow(self) -> Any:
        """The table as a `pyarrow.Table`."""
        import pyarrow

        return pyarrow.table(self)

    def to_pandas(self) -> Any:
        """The table as a `pandas.DataFrame`, by way of pyarrow."""
        return self.to_pyarrow().to_pandas()

    def __repr__(self) -> str:
        return f"<Table {self.name}: {len(self):,} rows of {', '.join(self.columns)}>"
