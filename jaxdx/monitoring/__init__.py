"""Watching machines over time: levels, baselines, statuses and the stored history."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
