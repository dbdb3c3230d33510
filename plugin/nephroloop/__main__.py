import sys

from nephroloop.cli.main import main

sys.exit(main())
