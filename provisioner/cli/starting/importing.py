"""import: write an inventory from an Ansible inventory or a k0sctl file."""

from provisioner.adopt import compose, importers
from provisioner.adopt.imported import Request, SourceError
from provisioner.catalog.gpus import STARTER_BRANCH
from provisioner.cli.options import Options
from provisioner.cli.problems import refuse
from provisioner.cli.session import tell
from provisioner.cli.starting import new_inventory
from provisioner.inventory.errors import InventoryError, Problem
from provisioner.inventory.load import load
from provisioner.report.text import printable


def from_files(options: Options, request: Request) -> int:
    new_inventory.refuse_existing(options)
    try:
        found = importers.read(request)
    except SourceError as error:
        refuse(options, Problem(0, "", str(error)))
    for settings in found.nodes.values():
        if "driver.version" not in settings and "driver.owner" not in settings:
            settings["driver.version"] = STARTER_BRANCH
            found.notes.add(f"no driver was named, so driver.version is {STARTER_BRANCH}: check it")
        if not settings["group"]:
            del settings["group"]
    notes = [printable(note) for note in sorted(found.notes)]
    for note in notes:
        tell(note)
    origin = printable(f"Imported from {', '.join(map(str, request.sources))}.")
    text = compose.inventory(found.nodes, [origin, *notes])
    count = len(found.nodes)
    new_inventory.write(options, text, "It has 1 node." if count == 1 else f"It has {count} nodes.")
    # The file stays even if it is not valid, so that the errors can point at its lines.
    try:
        load(options.inventory)
    except InventoryError as error:
        refuse(options, *error.problems, in_file=True)
    return 0
