import sys

from ensemble_core.cli import main

sys.exit(main())
