"""The setting that describes the options of a node that was set up by hand."""

from provisioner.components.driver_options import parameters
from provisioner.components.driver_options.facts import assignments
from provisioner.components.facts import Facts


def settings(facts: Facts) -> dict[str, object]:
    """Only the site's own options, and only those that are seen to be in effect."""
    loaded = facts.driver_options.loaded if facts.driver_options else {}
    last = {each.name: each for each in assignments(facts.boot.setup.rules)}
    options = {
        name: each.value
        for name, each in sorted(last.items())
        if each.source.startswith("/etc/") and not parameters.objection(name, each.value)
        if loaded.get(parameters.shown_name(name)) == parameters.shown_value(name, each.value)
    }
    return {"driver.options": options} if options and facts.driver.library else {}
