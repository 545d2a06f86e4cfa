"""Stands in for the version file that a project's build would generate from git's tags."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


class VersionModule:
    """Finds and fills one module, if no finder before it has found a real one."""

    def __init__(self, name: str, version: str) -> None:
        self.name = name
        self.version = version

    def find_spec(self, name: str, path: object = None, target: object = None, /) -> "ModuleSpec | None":
        return ModuleSpec(name, self) if name == self.name else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        parts = tuple(int(part) if part.isdigit() else part for part in self.version.split("."))
        vars(module).update(
            version=self.version,
            __version__=self.version,
            version_tuple=parts,
            __version_tuple__=parts,
        )


def provide(name: str, version: str) -> None:
    sys.meta_path.append(VersionModule(name, version))
