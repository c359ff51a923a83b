from .findings import examine as examine
from .report import write_report as write_report
