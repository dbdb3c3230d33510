import sys

from nephroloop.tasks.main import main

sys.exit(main())
