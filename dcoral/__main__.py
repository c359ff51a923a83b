"""`python -m dcoral`."""

import sys

from dcoral.cli import main

sys.exit(main())
