from .findings import examine as examine
from .report import report_figures as report_figures
from .report import report_name as report_name
from .report import write_report as write_report
