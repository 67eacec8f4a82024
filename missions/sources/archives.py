"""A zip or tar archive as a commit. The same files give the same commit, however packed."""

import calendar
import lzma
import shutil
import stat
import tarfile
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO

from django.conf import settings

from evidence import store
from evidence.errors import BadInput, TooLarge
from evidence.git_objects import MAX_BYTES, MAX_FILES, PLAIN, SYMLINK, TREE
from missions import files, sources
from missions.models import Origin, Source
from missions.reach import Progress, Reach
from missions.sources.packing import Objects
from missions.sources.plumbing import Repository, finish

_CLUTTER = {".git", "__macosx", ".ds_store"}
_COMMIT = (
    b"commit refs/heads/main\ncommitter Research Forge <> 0 +0000\ndata 17\nImport an archive\n"
)
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, KeyError)


@dataclass(frozen=True)
class Packed:
    name: str
    mode: str
    size: int
    modified: float
    content: IO[bytes]


def import_archive(location: str, reach: Reach, progress: Progress) -> tuple[Source, str]:
    archive = files.fetch(location, reach, MAX_BYTES, progress)
    known = Origin.objects.filter(archive_sha256=archive.sha256).first()
    if known and sources.is_whole(known.source):
        return known.source, archive.sha256
    progress(f"Importing {location}")
    with (
        tempfile.TemporaryDirectory(dir=settings.FORGE_SCRATCH) as folder,
        store.open_seekable(archive.sha256) as file,
    ):
        repository = Repository.create(Path(folder))
        process = repository.start(
            "-c", "pack.compression=0", "fast-import", "--quiet", "--depth=0"
        )
        try:
            most = min(MAX_BYTES, (1 << 30) + 100 * archive.size)
            newest = _write_commit(_members(file), most, process.stdin)
        except (*_DAMAGE, RuntimeError, OSError) as error:
            raise BadInput(f"{location} is not a whole, unlocked zip or tar: {error}") from None
        finally:
            with suppress(OSError):
                process.stdin.close()
            process.proc.wait()
        finish(process)
        commit = repository.commit("refs/heads/main") or ""
        objects = Objects(reach)
        objects.add(repository, commit, None)
        # The commit has no date of its own; `as_of: commit` uses the newest file's.
        dated = datetime.fromtimestamp(min(max(newest, 0), time.time()), UTC)
        return sources.stored(commit) or objects.pack(commit, dated), archive.sha256


def _mode(permissions: int) -> str:
    return SYMLINK if stat.S_ISLNK(permissions) else "100755" if permissions & 0o100 else PLAIN


def _members(file: IO[bytes]) -> Iterator[Packed]:
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    if is_zip:
        with zipfile.ZipFile(file) as zipped:
            for info in zipped.infolist():
                name = info.filename.replace("\\", "/")
                if not info.flag_bits & 0x800:
                    # Most tools write UTF-8 names without saying so.
                    with suppress(UnicodeError):
                        name = name.encode("cp437").decode()
                if name.endswith("/"):
                    yield Packed(name, TREE, 0, 0, BytesIO())
                else:
                    year, month, *rest = info.date_time
                    modified = calendar.timegm((year, min(max(month, 1), 12), *rest))
                    mode = _mode(info.external_attr >> 16)
                    yield Packed(name, mode, info.file_size, modified, zipped.open(info))
        return
    with tarfile.open(fileobj=file) as tar:
        for member in tar:
            if member.isdir():
                yield Packed(member.name, TREE, 0, 0, BytesIO())
            elif member.issym():
                target = member.linkname.encode(errors="surrogateescape")
                yield Packed(member.name, SYMLINK, len(target), member.mtime, BytesIO(target))
            elif content := tar.extractfile(member):
                size = content.seek(0, 2) if member.islnk() else member.size
                content.seek(0)
                yield Packed(member.name, _mode(member.mode), size, member.mtime, content)


def _write_commit(members: Iterator[Packed], most_bytes: int, importer: IO[bytes]) -> float:
    entries: dict[PurePosixPath, tuple[str, int]] = {}
    folders: dict[PurePosixPath, int] = {}
    newest, total = 0.0, 0
    for mark, member in enumerate(members, 1):
        path = PurePosixPath(member.name)
        if path.is_absolute() or ".." in path.parts:
            raise BadInput(f"The archive's member {member.name!r} has a path that escapes it.")
        if (total := total + member.size) > most_bytes or mark > MAX_FILES:
            raise TooLarge(
                f"The archive expands past {most_bytes >> 20:,} MB or {MAX_FILES:,} files."
            )
        if _CLUTTER & {part.lower() for part in path.parts} or path.name.startswith("._"):
            continue
        if member.mode == TREE:
            folders[path] = mark
        elif path in entries:
            raise BadInput(f"The archive holds {member.name!r} twice.")
        importer.write(b"blob\nmark :%d\ndata %d\n" % (mark, member.size))
        shutil.copyfileobj(member.content, importer)
        if member.content.tell() != member.size:
            raise EOFError(f"{member.name} is cut short")
        if member.mode != TREE:
            entries[path], newest = (member.mode, mark), max(newest, member.modified)
    if not entries:
        raise BadInput("The archive holds no files.")
    # Git holds no empty folder, and programs count on `results/` being there.
    for folder in folders.keys() - {up for path in (*entries, *folders) for up in path.parents}:
        entries[folder / ".gitkeep"] = (PLAIN, folders[folder])
    if clash := entries.keys() & {folder for path in entries for folder in path.parents}:
        raise BadInput(f"The archive holds {str(min(clash))!r} as both a file and a folder.")
    # One folder around everything is packaging, not part of the repository.
    wrapped = len({path.parts[0] for path in entries}) == 1 and len(min(entries).parts) > 1
    importer.write(_COMMIT)
    for path, (mode, mark) in entries.items():
        name = "/".join(path.parts[wrapped:]).encode(errors="surrogateescape")
        quoted = "".join(f"\\{byte:03o}" for byte in name)
        importer.write(f'M {mode} :{mark} "{quoted}"\n'.encode())
    return newest
