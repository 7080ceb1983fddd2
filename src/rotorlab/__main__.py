"""`python -m rotorlab` is the `rotorlab` command."""

import sys

from rotorlab.cli import main

sys.exit(main())
