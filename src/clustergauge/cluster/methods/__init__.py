"""A file for each method that ``search`` tries. It bears the method's name, and defines ``METHOD``."""

import pkgutil

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))
