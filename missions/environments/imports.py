"""What one script or notebook imports, read from its text."""

import ast
import json
import re
import warnings
from dataclasses import dataclass, field
from enum import IntEnum

from missions.environments.names import BY_METHOD, PYTHON_2_MODULES

MAX_PARSED_CHARACTERS = 2_000_000
_PYTHON_2 = re.compile(
    r"^[ \t]*(print|exec) +[^\s(=]|^[ \t]*except [\w.]+ ?, ?\w+ ?:|^[ \t]*raise \w+ ?,",
    re.MULTILINE,
)
_IMPORT_LINE = re.compile(r"^([ \t]*)(?:from +([\w.]+) +import|import +([\w., ]+))", re.MULTILINE)
_MAGIC = re.compile(r"^([ \t]*)[%!].*", re.MULTILINE)
_PIP_INSTALL = re.compile(r"^[ \t]*[%!] ?pip3? install (.*)", re.MULTILINE)


class Need(IntEnum):
    OPTIONAL = 0  # the code copes without it
    MAYBE = 1  # inside a function or a condition
    ALWAYS = 2


@dataclass
class Imports:
    modules: dict[str, Need] = field(default_factory=dict)  # relative ones keep their dots
    methods: set[str] = field(default_factory=set)  # those that names.BY_METHOD lists
    installs: list[str] = field(default_factory=list)  # a notebook's `pip install` lines
    python_2: bool = False

    def note(self, module: str, need: Need) -> None:
        self.modules[module] = max(need, self.modules.get(module, need))
        self.python_2 |= need is Need.ALWAYS and module in PYTHON_2_MODULES - {"commands", "sets"}

    def read_code(self, code: str) -> None:
        try:
            self._visit(parse(code), Need.ALWAYS)
        except (MemoryError, RecursionError, SyntaxError, ValueError):
            # Python 2, or a Python newer than this one.
            self.python_2 |= bool(_PYTHON_2.search(code))
            for indent, source, listed in _IMPORT_LINE.findall(code):
                for words in map(str.split, (source or listed).split(",")):
                    if words:
                        self.note(words[0], Need.MAYBE if indent else Need.ALWAYS)

    def _visit(self, node: ast.AST, need: Need) -> None:
        tried: list[ast.stmt] = []
        match node:
            case ast.Import(names=aliases):
                for alias in aliases:
                    self.note(alias.name, need)
            case ast.ImportFrom(module=module, names=aliases, level=level):
                start = "." * level + (f"{module}." if module else "")
                for alias in aliases:
                    self.note(start + alias.name, need)
            case ast.Attribute(attr=name) if name in BY_METHOD:
                self.methods.add(name)
            case ast.Try(handlers=handlers) if any(map(_copes, handlers)):
                tried, need = [*node.body, *node.orelse], min(need, Need.MAYBE)
            case ast.If(test=test) if "__main__" not in (condition := ast.unparse(test)):
                tried = node.body if "TYPE_CHECKING" in condition else []
                need = min(need, Need.MAYBE)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                need = min(need, Need.MAYBE)
        optional = set(tried)
        for child in ast.iter_child_nodes(node):
            self._visit(child, Need.OPTIONAL if child in optional else need)

    def read_notebook(self, text: str) -> None:
        try:
            notebook = json.loads(text)
            cells = (notebook.get("worksheets") or [notebook])[0]["cells"]
            code = [cell for cell in cells if cell["cell_type"] == "code"]
            sources = ["".join(cell.get("source") or cell.get("input", "")) for cell in code]
            version = notebook.get("metadata", {}).get("language_info", {}).get("version", "")
            self.python_2 |= version.startswith("2.")
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            return
        for source in sources:
            self.installs += _PIP_INSTALL.findall(source)
            if not re.match(r"%%(?!time|capture)", source):
                self.read_code(_MAGIC.sub(r"\1pass", source))


def parse(code: str) -> ast.Module:
    if len(code) > MAX_PARSED_CHARACTERS:
        raise ValueError("too long to parse")
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(code)


def _copes(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else "Exception"
    gives_up = any(
        isinstance(step, ast.Raise) or re.match(r"(sys\.)?exit\(", ast.unparse(step))
        for step in handler.body
    )
    return bool(re.search(r"ImportError|ModuleNotFound|Exception", caught)) and not gives_up
