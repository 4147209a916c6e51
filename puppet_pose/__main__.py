"""`python -m puppet_pose` is the `puppet-pose` command."""

import sys

from puppet_pose.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
