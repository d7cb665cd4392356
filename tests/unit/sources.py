"""Stands in for ansible-inventory, in tests of what is done with its answer."""

from provisioner.inventory.live import connection, source


def host(*groups, **variables):
    return source.Host(groups, connection.from_variables(variables))


def answer_with(monkeypatch, hosts):
    groups = frozenset({"all"}.union(*(each.groups for each in hosts.values())))
    monkeypatch.setattr(source, "read", lambda *_: source.Answer(hosts, groups))


def fail_with(monkeypatch, message):
    def read(*_):
        raise source.SourceFailure(message)

    monkeypatch.setattr(source, "read", read)
