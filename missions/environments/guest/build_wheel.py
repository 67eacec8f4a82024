# mypy: disable-error-code="var-annotated"
"""build_wheel.py SOURCE BACKEND [PATH...]: builds a source distribution, using tools.tar.

Writes built.zip, which holds the wheel or, if the back end first wants more tools, needs.json.
"""

import importlib
import json
import os
import site
import sys
import tarfile
import zipfile

source, backend_name = sys.argv[1:3]
backend_path = sys.argv[3:]
workspace = os.getcwd()
tools = os.path.join(workspace, "tools")
libraries = os.path.join(tools, "site")

if os.environ.get("PYTHONPATH") != libraries:
    tarfile.open("tools.tar").extractall(workspace)
    os.environ["PYTHONPATH"] = libraries
    os.environ["PATH"] = os.path.join(tools, "bin") + ":" + os.environ["PATH"]
    # Start afresh: the image's own setuptools may have hooked itself into this process.
    os.execv(sys.executable, [sys.executable, "-B"] + sys.argv)
site.addsitedir(libraries)

with open("needs-met.json") as stream:
    met = json.load(stream)
archive = zipfile.ZipFile(source) if zipfile.is_zipfile(source) else tarfile.open(source)
archive.extractall("source")
os.chdir("source")
if len(os.listdir(".")) == 1:
    os.chdir(os.listdir(".")[0])
sys.path[:1] = [os.path.abspath(path) for path in backend_path]

module, _, attributes = backend_name.partition(":")
backend = importlib.import_module(module)
for attribute in filter(None, attributes.split(".")):
    backend = getattr(backend, attribute)

needs = [] if met else getattr(backend, "get_requires_for_build_wheel", list)()
needs = [str(need) for need in needs if need not in ("setuptools", "wheel")]
with zipfile.ZipFile(os.path.join(workspace, "built.zip"), "w", allowZip64=True) as result:
    if needs:
        result.writestr("needs.json", json.dumps(needs))
    else:
        folder = os.path.join(workspace, "wheel")
        os.mkdir(folder)
        name = backend.build_wheel(folder)
        result.write(os.path.join(folder, name), name)
