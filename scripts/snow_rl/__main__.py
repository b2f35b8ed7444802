import sys

from snow_rl.cli import main

sys.exit(main())
