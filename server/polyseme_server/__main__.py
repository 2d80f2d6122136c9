import sys

from polyseme_server.cli import main

sys.exit(main())
