"""Quote the line of a node's own configuration that hides a package from it."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from provisioner.components.facts import Facts
from provisioner.components.packages.facts import Exclusion
from provisioner.packaging.offers import Offer, Offers


def of_hidden(facts: Facts, everything: Offers, visible: Offers, wanted: Collection[str]) -> str:
    """The lines that hide those of the wanted packages that the repositories do have."""
    hidden = [
        offer
        for name in sorted(wanted)
        for offer in everything.get(name, [])
        if offer not in visible.get(name, [])
    ]
    causes = []
    for rule in facts.packages.exclusions:
        names = {offer.name for offer in hidden if _hides(rule, offer)}
        causes.append((rule, names))
    return _quoted(causes)


def _hides(rule: Exclusion, offer: Offer) -> bool:
    if rule.repository and rule.repository != offer.repository:
        return False
    matches = _matches(rule, offer.name)
    return not matches if rule.keeps_only else matches


def of_unsolved(facts: Facts, complaint: str) -> str:
    """The lines that exclude a package which the solver's complaint names."""
    words = {word.rstrip(".:") for word in re.findall(r"[\w.+:-]+", complaint)}
    names = {word for word in words if re.search(r"[a-z]-\w|dkms|gcc", word)}
    return _quoted(
        (rule, {name for name in names if _matches(rule, name)})
        for rule in facts.packages.exclusions
        if not rule.keeps_only and rule.patterns != ["*"]
    )


def _matches(rule: Exclusion, name: str) -> bool:
    def without_version(text: str) -> str:
        return re.sub(r"-(\d+:|\d+\.).*|[.:](x86_64|aarch64|noarch|i.86|any)$", "", text)

    for pattern in rule.patterns:
        if pattern.startswith("/"):
            # apt's regular expressions are POSIX's, and one that Python cannot read is no match.
            try:
                if re.search(pattern.strip("/"), name):
                    return True
            except re.error:
                continue
        bare = without_version(re.sub(r"^\d+:", "", pattern))
        if fnmatchcase(name, pattern) or fnmatchcase(without_version(name), bare):
            return True
    return False


def _quoted(causes: Iterable[tuple[Exclusion, set[str]]]) -> str:
    lines = [
        f"{rule.file}, line {rule.line}, hides {', '.join(sorted(names)[:4])} with `{rule.text}`: "
        "change that line, then apply again"
        for rule, names in causes
        if names
    ]
    return "\n".join(lines[:4])
