from .comparison import compare_head_starts as compare_head_starts
from .estimates import class_runtime as class_runtime
from .machine import machine_size as machine_size
from .waits import summarise as summarise
from .waits import user_waits as user_waits
from .waits import who_pays as who_pays
