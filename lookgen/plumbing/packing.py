"""Text that is held compressed, since a large project has hundreds of megabytes that a run hardly looks at."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NewType

from lz4 import block

Packed = NewType("Packed", bytes)  # equal for equal texts


def pack(text: str) -> Packed:
    return Packed(block.compress(text.encode()))


def as_utf8(packed: Packed) -> bytes:
    content: bytes = block.decompress(packed)
    return content


def unpack(packed: Packed) -> str:
    return as_utf8(packed).decode()


class PackedFiles(Mapping[str, str]):
    """The texts of files by path, held compressed."""

    def __init__(self, packed: dict[str, Packed]) -> None:
        self.packed = packed

    @classmethod
    def of(cls, files: Iterable[tuple[str, str]]) -> "PackedFiles":
        return cls({path: pack(text) for path, text in files})

    def __getitem__(self, path: str) -> str:
        return unpack(self.packed[path])

    def __contains__(self, path: object) -> bool:
        return path in self.packed

    def __iter__(self) -> Iterator[str]:
        return iter(self.packed)

    def __len__(self) -> int:
        return len(self.packed)

    def __or__(self, other: "PackedFiles") -> "PackedFiles":
        return PackedFiles(self.packed | other.packed)


def same_in_both(one: Mapping[str, str], other: Mapping[str, str]) -> set[str]:
    """Gives the paths that have the same text on both sides. Packed ones are compared as they are."""
    if isinstance(one, PackedFiles) and isinstance(other, PackedFiles):
        return {path for path, _ in one.packed.items() & other.packed.items()}
    return {path for path in one if path in other and one[path] == other[path]}
