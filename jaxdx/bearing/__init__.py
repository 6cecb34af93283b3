"""Rolling bearings: geometry, fault orders, a simulator, and the judge of a signal."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
