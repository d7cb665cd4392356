"""The base of the plugins that write a file of ours from a role's template."""

from pathlib import Path

from ansible.template import trust_as_template

from .node_action import ChangeAction, Result

from provisioner.remote.files import write


class FileAction(ChangeAction):
    def write(self, path: str, template: str | None, mode: str = "0644") -> Result:
        """Without a template, the file is removed."""
        text = None
        if template:
            source = Path(self._find_needle("templates", template)).read_text("utf-8")
            text = self._templar.template(trust_as_template(source), escape_backslashes=False)
        return self.change(write, {"path": path, "text": text, "mode": mode})
