# mypy: allow-untyped-defs
"""compile_sources.py SOURCES.tar BYTECODE.tar: compiles files without running any of them."""

import io
import marshal
import os
import shutil
import struct
import sys
import tarfile
import warnings

# Fixed, because marshal's output depends on what the process compiled before.
SHARDS = 8


def bytecode(member, source):
    code = marshal.dumps(compile(source, "/" + member.name, "exec", 0, True))
    if sys.version_info[0] == 2:
        import imp

        return member.name + "c", imp.get_magic() + struct.pack("<I", member.mtime) + code
    from importlib import util

    if sys.version_info >= (3, 7):
        stamp = struct.pack("<I", 1) + util.source_hash(source)  # 1: unchecked hash
    else:
        stamp = struct.pack("<II", int(member.mtime), len(source))
    return util.cache_from_source(member.name), util.MAGIC_NUMBER + stamp + code


def compile_shard(sources, path):
    with tarfile.open(path, "w") as output:
        for member, source in sources:
            try:
                name, data = bytecode(member, source)
            except Exception:
                continue  # Packages ship templates, and files meant for other versions of Python.
            header = tarfile.TarInfo(name)
            header.size = len(data)
            output.addfile(header, io.BytesIO(data))


def main(source_path, output_path):
    warnings.simplefilter("ignore")
    with tarfile.open(source_path) as archive:
        sources = [(item, archive.extractfile(item).read()) for item in archive if item.isfile()]
    children = []
    for shard in range(SHARDS):
        path = output_path + str(shard)
        pid = os.fork()
        if pid == 0:
            compile_shard(sources[shard::SHARDS], path)
            os._exit(0)
        children.append((pid, path))
    with open(output_path, "wb") as output:
        for pid, path in children:
            if os.waitpid(pid, 0)[1]:
                sys.exit("The compiler stopped early.")
            with open(path, "rb") as part:
                shutil.copyfileobj(part, output)


main(*sys.argv[1:])
