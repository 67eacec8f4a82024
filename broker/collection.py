"""What is left to do once the run has ended. It is saved, so the next daemon can do it instead."""

import pickle
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from broker import trees
from broker.outputs import Outputs, printable
from broker.protocol import Keep, Result
from broker.records import Record
from broker.trees import Stamps
from broker.workspace import Workspace


@dataclass
class Collection:
    result: Result
    workspace: Workspace
    outputs: Outputs
    keep: Keep | None
    after_setup: Stamps | None

    def save(self, record: Record) -> None:
        with suppress(OSError):  # On a full disk we go on without.
            _file(record).write_bytes(pickle.dumps(self))

    def finish(self) -> Result:
        result, workspace = self.result, self.workspace
        # Of a tree too deep to walk nothing is known; the step has been stopped for it.
        with suppress(trees.TooDeep):
            if workspace.is_there():
                after = workspace.stamps()
                result["changed_files"] = sorted(map(printable, workspace.changed_files(after)))
                if self.keep:
                    before = workspace.pristine() if self.after_setup is None else self.after_setup
                    result["kept"] = self.outputs.keep(self.keep, before, after)
        result["outputs"] = self.outputs.collect(result["limits"]["output_bytes"])
        return result


def resume(record: Record) -> Result | None:
    """The result of a job whose daemon died after the run had ended."""
    if not _file(record).exists():
        return None
    collection: Collection = pickle.loads(_file(record).read_bytes())
    if not collection.workspace.is_there():
        return None
    # An output that was brought back already has a second link, which would disqualify it.
    for name in record.files.names():
        if record.files.path(name).stat().st_nlink > 1:
            record.files.path(name).unlink()
    return collection.finish()


def _file(record: Record) -> Path:
    return record.folder / "ended"
