"""Reads any pinned archive as a list of safe entries, and writes plain tar files."""

from __future__ import annotations

import gzip
import io
import lzma
import posixpath
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO

from tflite_forge.errors import InputError

# Every file has this time, so that nothing built from it depends on the clock.
EPOCH = 1_700_000_000
# Who runs in containers, and owns what is streamed in.
UID = 1000

# tarfile raises KeyError for a hard link to a file that the archive lacks.
_DAMAGED = (
    EOFError,
    KeyError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class Entry:
    """A file, or a symbolic link if `link` is set."""

    name: str
    data: bytes = b""
    executable: bool = False
    link: str = ""


def entries_of(files: Mapping[str, bytes], prefix: str = "") -> Iterator[Entry]:
    return (Entry(posixpath.join(prefix, name), data) for name, data in files.items())


def read_folder(folder: Path, prefix: str = "") -> Iterator[Entry]:
    for path in sorted(folder.rglob("*")):
        name = posixpath.join(prefix, path.relative_to(folder).as_posix())
        if path.is_symlink():
            yield Entry(name, link=str(path.readlink()))
        elif path.is_file():
            yield Entry(name, path.read_bytes(), bool(path.stat().st_mode & 0o100))


def read_tar(tar: tarfile.TarFile) -> Iterator[Entry]:
    for member in tar:
        if member.issym():
            yield Entry(member.name, link=member.linkname)
        elif (member.isfile() or member.islnk()) and (file := tar.extractfile(member)):
            yield Entry(member.name, file.read(), bool(member.mode & 0o100))


def read_archive(path: Path, file_name: str) -> Iterator[Entry]:
    """`file_name` tells the format."""
    from debian.arfile import ArError
    from debian.debfile import DebFile
    from rattler.package_streaming import extract as extract_conda

    try:
        if file_name.endswith((".whl", ".zip")):
            with zipfile.ZipFile(path) as archive:
                for item in archive.infolist():
                    if not item.is_dir():
                        executable = bool(item.external_attr >> 16 & 0o100)
                        yield Entry(item.filename, archive.read(item), executable)
        elif file_name.endswith(".deb"):
            with DebFile(str(path)) as package:
                yield from read_tar(package.data.tgz())
        elif file_name.endswith(".conda"):
            with tempfile.TemporaryDirectory() as scratch:
                unpacked = Path(scratch, "unpacked")
                Path(scratch, "package.conda").symlink_to(path.resolve())  # It goes by the name.
                extract_conda(Path(scratch, "package.conda"), unpacked)
                yield from (e for e in read_folder(unpacked) if not e.name.startswith("info/"))
        else:
            with tarfile.open(path) as tar:
                yield from read_tar(tar)
    except (ArError, *_DAMAGED) as error:
        raise InputError(f"{file_name} cannot be unpacked: {error}") from None


def _is_under(name: str, folders: Iterable[str]) -> bool:
    return any(f"{name}/".startswith(folder.rstrip("/") + "/") for folder in folders)


def select(
    entries: Iterable[Entry],
    label: str,
    strip: int = 0,
    keep: tuple[str, ...] = (),
    drop: tuple[str, ...] = (),
) -> Iterator[Entry]:
    """The wanted entries. Refuses any that could put a file outside the archive's folder."""
    links: set[str] = set()
    for entry in entries:
        path = PurePosixPath(entry.name)
        if path.is_absolute() or ".." in path.parts:
            raise InputError(f"{label} holds '{entry.name}', which is outside its folder.")
        name = "/".join(path.parts[strip:])
        if not name or (keep and not _is_under(name, keep)) or _is_under(name, drop):
            continue
        if name in links or any(str(up) in links for up in PurePosixPath(name).parents):
            raise InputError(
                f"{label} holds '{entry.name}', which would be written through a link."
            )
        if entry.link:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(name), entry.link))
            if target.split("/")[0] in ("", ".."):
                raise InputError(f"{label} holds the link '{entry.name}', which leaves its folder.")
            links.add(name)
        yield replace(entry, name=name)


def write_tar(file: IO[bytes], entries: Iterable[Entry]) -> None:
    with tarfile.open(fileobj=file, mode="w") as tar:

        def add(name: str, kind: bytes, mode: int, data: bytes = b"", link: str = "") -> None:
            info = tarfile.TarInfo(name)
            info.type, info.mode, info.size, info.linkname = kind, mode, len(data), link
            info.mtime, info.uid, info.gid = EPOCH, UID, UID
            tar.addfile(info, io.BytesIO(data))

        folders = {"."}
        for entry in entries:
            for folder in map(str, reversed(PurePosixPath(entry.name).parents)):
                if folder not in folders:
                    folders.add(folder)
                    add(folder, tarfile.DIRTYPE, 0o755)
            kind = tarfile.SYMTYPE if entry.link else tarfile.REGTYPE
            add(entry.name, kind, 0o755 if entry.executable else 0o644, entry.data, entry.link)


def write_folder(folder: Path, entries: Iterable[Entry]) -> None:
    for entry in select(entries, "The container's output"):
        path = folder / entry.name
        path.parent.mkdir(parents=True, exist_ok=True)
        if entry.link:
            path.symlink_to(entry.link)
        else:
            path.write_bytes(entry.data)
            path.chmod(0o755 if entry.executable else 0o644)
