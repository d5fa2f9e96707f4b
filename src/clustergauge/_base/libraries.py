"""Recognising another library's objects without importing it. Nobody can hold one before it is loaded."""

import sys
from typing import Any


def loaded(module: str, name: str) -> Any:
    """Or else None, as it also is while another thread is halfway through the import."""
    return getattr(sys.modules.get(module), name, None)


def is_a(X: object, module: str, *classes: str) -> bool:
    return any(isinstance(X, loaded(module, name) or ()) for name in classes)
