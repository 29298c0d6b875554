"""Lists of ids that `datasets` can store without converting each int by itself."""

from typing import TYPE_CHECKING

import yaml  # type: ignore[import-untyped]

from ..engine import Ragged

if TYPE_CHECKING:
    import pyarrow as pa

# Below this many ids a plain list is converted soon enough.
WORTH_A_SUBCLASS = 1 << 12


class IdRows(list):
    """A list in every way. pyarrow finds the method, which reads what the list holds at that time."""

    def __arrow_array__(self, type: "pa.DataType | None" = None) -> "pa.Array":
        import pyarrow as pa

        try:
            ids, offsets = Ragged.from_rows(self)
            rows = pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), pa.array(ids))
        except TypeError, ValueError, OverflowError:
            return pa.array(list(self), type)
        return rows if type is None else rows.cast(type)

    def __reduce__(self) -> tuple[type, tuple[list]]:
        return list, (list(self),)


# PyYAML goes by the exact type. A dumper to which anything was added has a table of its own.
for _writer in (yaml.representer.SafeRepresenter, yaml.representer.Representer, yaml.SafeDumper, yaml.Dumper):
    _writer.add_representer(IdRows, yaml.SafeDumper.represent_list)
