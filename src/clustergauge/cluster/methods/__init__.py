"""The methods that ``search`` tries. Each file is named after its method, and defines ``METHOD``."""

import pkgutil

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))
