from .features.causality import check_causal as check_causal
from .features.paper import paper_features as paper_features
from .features.paper import pbs_features as pbs_features
from .history.explain import explain as explain
from .history.network import HistoryNetwork as HistoryNetwork
from .history.predict import predict as predict
from .history.storage import ModelError as ModelError
from .labels import CLASSES as CLASSES
from .labels import label as label
from .logs import LogError as LogError
from .logs import LogWarning as LogWarning
from .logs import load_log as load_log
from .logs import read_log as read_log
from .logs.table import finished as finished
from .losses import coral_loss as coral_loss
from .losses import mmd_loss as mmd_loss
from .models.neural import CNN as CNN
from .models.neural import DCORAL as DCORAL
from .models.neural import FF as FF
from .models.neural import BiLSTM as BiLSTM
from .models.neural import NeuralClassifier as NeuralClassifier
from .models.transforms import LinearCORAL as LinearCORAL
from .models.trees import RF as RF
from .models.trees import XGB as XGB
from .scheduler.replay import replay as replay
from .scoring.score import score as score

__version__: str
