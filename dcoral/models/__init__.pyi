from .backbones import BACKBONES as BACKBONES
from .backbones import alexnet as alexnet
from .backbones import dense_head as dense_head
from .training import warm_then_decay as warm_then_decay
from .transforms import Scaler as Scaler
