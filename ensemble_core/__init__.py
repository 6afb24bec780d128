"""Train, blend and explain ensembles of models.

The public names are listed in `__init__.pyi`. Each loads on first use, so importing the package
loads no machine-learning library.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
