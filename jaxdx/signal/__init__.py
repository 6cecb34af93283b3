"""Signal processing as pure JAX functions. Time is the last axis, after any leading axes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
