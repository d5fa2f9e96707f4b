"""Recognise a library's objects without importing it: none can exist before the library is imported."""

import sys
from typing import Any


def loaded(module: str, name: str) -> Any:
    """Return ``module.name``, or None if the module is not imported, or is still being imported."""
    return getattr(sys.modules.get(module), name, None)


def is_a(X: object, module: str, *classes: str) -> bool:
    return any(isinstance(X, loaded(module, name) or ()) for name in classes)
