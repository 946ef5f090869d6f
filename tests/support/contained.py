"""A component that cannot see its callers' process IDs, as in a container of its own."""

import os
from pathlib import Path

from support.component import Component


class ContainedComponent(Component):
    """Runs in a new PID namespace, which takes root or unprivileged user namespaces."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        user = ["--map-root-user"] if os.geteuid() else []
        self.command = ["unshare", *user, "--pid", "--mount-proc", "--kill-child", *self.command]

    def signal(self, number):
        """unshare passes no signal on."""
        if self.running:
            (child,) = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
            os.kill(int(child), number)
