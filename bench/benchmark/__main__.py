import sys

from testbed.server import ServerStartError

from .cli import main

try:
    sys.exit(main())
except ServerStartError as error:
    sys.exit(f"speed: {error}")
