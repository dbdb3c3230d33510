import sys

from nephroloop.cli.main import start

sys.exit(start())
