"""Runtime-error prediction for HPC jobs, within and between sites."""

import lazy_loader

__version__ = "1.0.0"

# The public names are listed in __init__.pyi. Each is imported on first use, so that reading a
# log never pays for torch or xgboost.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
