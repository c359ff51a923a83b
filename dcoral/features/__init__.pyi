from .rules import last_job_runtime as last_job_runtime
from .rules import rule_classes as rule_classes
