"""A rendered folder runs where this package is not installed."""

import ast

from provisioner.engine import export

# These serve the roles' public variables. A rendered pass has its plan already.
_NEED_THE_PACKAGE = {"plan.py", "role_settings.py"}


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_its_plugins_import_only_what_it_holds(tmp_path):
    export.copy_parts(tmp_path)
    collection = tmp_path / "collections/ansible_collections/provisioner/gpu"
    lacking = [
        (plugin.name, module)
        for plugin in collection.glob("plugins/*/*.py")
        if plugin.name not in _NEED_THE_PACKAGE
        for module in imported_modules(plugin)
        if module.startswith("provisioner.")
        and not (collection / module.replace(".", "/")).is_dir()
        and not (collection / (module.replace(".", "/") + ".py")).is_file()
    ]
    assert lacking == []
