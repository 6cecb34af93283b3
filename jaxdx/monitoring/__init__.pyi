from .levels import levels_of as levels_of
from .point import Point as Point
from .point import Reading as Reading
