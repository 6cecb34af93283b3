"""Getting recordings in: files, folders, manifests and public data sets."""

from jaxdx.data.contents import Channel, Contents
from jaxdx.data.discovery import Data, find, load
from jaxdx.data.entry import Entry, Overrides
from jaxdx.data.inspection import ChannelSummary, Finding, Inspection, inspect
from jaxdx.data.public import Fetched, fetch
from jaxdx.data.readers import read
from jaxdx.data.recording import Recording
from jaxdx.data.resampling import resample

__all__ = [
    "Channel",
    "ChannelSummary",
    "Contents",
    "Data",
    "Entry",
    "Fetched",
    "Finding",
    "Inspection",
    "Overrides",
    "Recording",
    "fetch",
    "find",
    "inspect",
    "load",
    "read",
    "resample",
]
