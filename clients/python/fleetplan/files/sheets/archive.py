"""The parts of an .xlsx file, unpacked within a limit."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree import ElementTree

from fleetplan.files.reading import FileError, Place

MAX_UNPACKED_BYTES = 32 * 2**20
_DAMAGE = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, EOFError, RuntimeError, OSError)


@contextmanager
def undamaged(place: Place) -> Iterator[None]:
    """Turns whatever a damaged workbook makes the body raise into a FileError."""
    try:
        yield
    except (*_DAMAGE, LookupError, ValueError):
        description = "This is no .xlsx workbook, or it is damaged or has a password. Save it again as .xlsx."
        raise FileError(description, place) from None


class Archive:
    def __init__(self, name: str, data: bytes) -> None:
        self._name, self._unpacked = name, 0
        self._check(len(data))
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._check(sum(part.file_size for part in self._zip.infolist()))

    def read(self, name: str) -> bytes:
        """A part's bytes: no more than the size that it declares, whatever it holds."""
        part = self._zip.getinfo(name)
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others unpack all at once.
            raise ValueError(name)
        self._unpacked += part.file_size  # Many sheets can name one part.
        self._check(self._unpacked)
        with self._zip.open(part) as file:
            data = file.read(part.file_size)
        if b"<!DOCTYPE" in data.replace(b"\0", b""):  # No workbook has one, and its entities can multiply.
            raise ValueError(name)
        return data

    def xml(self, name: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.read(name))

    def links(self, name: str) -> dict[str, str]:
        """The parts that the named part links to, by each link's id and by its kind."""
        folder, file = posixpath.split(name)
        return {
            key: posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
            for link in self.xml(posixpath.join(folder, "_rels", f"{file}.rels"))
            for key in (link.attrib["Id"], posixpath.basename(link.attrib["Type"]))
        }

    def _check(self, size: int) -> None:
        if size > MAX_UNPACKED_BYTES:
            limit = f"The workbook unpacks to over {MAX_UNPACKED_BYTES // 2**20} MiB."
            raise FileError(f"{limit} Copy its tables to a new one.", Place(self._name), "TOO_LARGE")
