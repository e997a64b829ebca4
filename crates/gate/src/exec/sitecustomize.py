"""Makes an editable install of the user's checkout import the scratch checkout instead.

Python imports this at start-up from PYTHONPATH, after the `.pth` files of whichever environment
runs the tests.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import BuiltinImporter, FrozenImporter, ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any

WORKTREE = os.environ.get("REPROGATE_WORKTREE", "")
SCRATCH = os.environ.get("REPROGATE_SCRATCH", "")


def relocate(path: str) -> str:
    """Return the scratch checkout's counterpart of `path`, or `path` if it has none."""
    real_path = os.path.realpath(path)
    if (real_path + os.sep).startswith(WORKTREE + os.sep):
        return SCRATCH + real_path[len(WORKTREE) :]
    return path


class RelocatingFinder:
    """Wraps the import hook of an editable install, which maps names to absolute paths."""

    def __init__(self, finder: Any) -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self.finder.find_spec(name, path, target)
        if spec is None or not spec.origin or relocate(spec.origin) == spec.origin:
            return spec
        origin = relocate(spec.origin)
        return spec_from_file_location(name, origin) if os.path.exists(origin) else None


def is_editable_finder(finder: Any) -> bool:
    is_standard = finder in (BuiltinImporter, FrozenImporter, PathFinder)
    # setuptools looks for its own distutils hook by identity.
    is_distutils_hook = type(finder).__module__ == "_distutils_hack"
    return hasattr(finder, "find_spec") and not is_standard and not is_distutils_hook


def run_shadowed_module() -> None:
    """Run the environment's own `sitecustomize`, which this one hides."""
    spec = PathFinder.find_spec(__name__)
    if spec is not None and spec.loader is not None:
        sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
if WORKTREE and SCRATCH:
    sys.path[:] = [relocate(path) for path in sys.path]
    sys.meta_path[:] = [
        RelocatingFinder(it) if is_editable_finder(it) else it for it in sys.meta_path
    ]
run_shadowed_module()
