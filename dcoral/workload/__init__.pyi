from .habits import class_counts as class_counts
from .habits import overruns as overruns
from .habits import overview as overview
