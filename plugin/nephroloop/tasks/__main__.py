import sys

from nephroloop.tasks.main import start

sys.exit(start())
