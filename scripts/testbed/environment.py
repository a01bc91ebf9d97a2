"""The environment that scripts/testbed/offline sets up."""

import os
import shutil
import sys
from pathlib import Path


def get_testbed_directory() -> Path:
    """Returns the directory of the installed tools. Exits if the caller runs outside scripts/testbed/offline."""
    if "FIRMA_TESTBED" not in os.environ or "TF_CLI_CONFIG_FILE" not in os.environ:
        sys.exit("This command must run inside scripts/testbed/offline.")
    return Path(os.environ["FIRMA_TESTBED"])


def find_executable(name: str) -> str:
    """Returns the absolute path for `name`, a path or a name on the testbed's PATH. Exits if there is none."""
    get_testbed_directory()
    path = shutil.which(name)
    if path is None:
        sys.exit(f"{name} is neither an executable file nor a command on PATH.")
    return os.path.abspath(path)
