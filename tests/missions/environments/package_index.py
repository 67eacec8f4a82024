"""A package index on loopback, with packages that the tests make up."""

import hashlib
import io
import json
import tarfile
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# A build back end of its own, so that no test needs setuptools from elsewhere.
BACKEND = """
import os, subprocess, sysconfig, zipfile

def get_requires_for_build_wheel(config_settings=None):
    return {needs!r}

def build_wheel(folder, config_settings=None, metadata_directory=None):
    files = {files!r}
{build}
    with zipfile.ZipFile(os.path.join(folder, {wheel!r}), "w") as wheel:
        for name in sorted(files):
            wheel.writestr(zipfile.ZipInfo(name), files[name])
    return {wheel!r}
"""


def wheel_files(name, version, requires=(), files=None):
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        f"{name}/__init__.py": f"version = {version!r}\n",
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {line}\n" for line in requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    } | (files or {})
    return files | {f"{info}/RECORD": "".join(f"{f},,\n" for f in [*files, f"{info}/RECORD"])}


class PackageIndex(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.files = {}, {}

    def publish(self, name, filename, content, day):
        self.files[filename] = content
        self.pages.setdefault(name, []).append(
            {
                "filename": filename,
                "url": f"{self.url}/files/{filename}",
                "hashes": {"sha256": hashlib.sha256(content).hexdigest()},
                "upload-time": f"{day}T12:00:00Z",
            }
        )

    def wheel(self, name, version, day="2020-01-01", tag="py2.py3-none-any", **contents):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for path, text in wheel_files(name, version, **contents).items():
                archive.writestr(path, text)
        self.publish(name, f"{name}-{version}-{tag}.whl", buffer.getvalue(), day)

    def source(self, name, version, day="2020-01-01", tools=(), needs=(), build=(), **contents):
        """`build` is lines of Python that may change `files`, the wheel's contents."""
        backend = BACKEND.format(
            needs=list(needs),
            files=wheel_files(name, version, **contents),
            build="\n".join(f"    {line}" for line in build),
            wheel=f"{name}-{version}-py2.py3-none-any.whl",
        )
        project = (
            f"[build-system]\nrequires = {json.dumps(list(tools))}\n"
            'build-backend = "backend"\nbackend-path = ["."]\n'
        )
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            for path, text in {"backend.py": backend, "pyproject.toml": project}.items():
                header = tarfile.TarInfo(f"{name}-{version}/{path}")
                header.size = len(text)
                archive.addfile(header, io.BytesIO(text.encode()))
        self.publish(name, f"{name}-{version}.tar.gz", buffer.getvalue(), day)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        kind, _, name = self.path.strip("/").partition("/")
        if kind == "simple" and name in self.server.pages:
            page = {"meta": {"api-version": "1.0"}, "name": name, "files": self.server.pages[name]}
            self.answer(200, json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json")
        elif name in self.server.files:
            self.answer(200, self.server.files[name], "application/octet-stream")
        else:
            self.answer(404, b"", "text/plain")

    do_HEAD = do_GET

    def answer(self, status, body, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *args):
        pass
