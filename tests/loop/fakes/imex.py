"""Makes a fleet's fake machines the trays of one IMEX domain, whose daemons see each other."""

from functools import partial

from tests.loop.fakes.machine import OLD

_CONNECTING_SECONDS = 5


class Rack:
    """Each daemon runs whenever its machine has a driver loaded, and connects a little later."""

    def __init__(self, fleet):
        self._fleet = fleet
        self.cut_off = set()  # the names of the machines that no peer can reach
        self.before_connecting = "N"  # the cell of a daemon that has not connected yet
        fleet.settings.setdefault("defaults", {})["imex"] = {"domain": "rack-a"}
        for machine in fleet:
            machine.probe = partial(self._probe, machine, machine.probe)

    def _probe(self, machine, probe_without_imex):
        reply = probe_without_imex()
        reply["packages"]["listing"] += f"\nhi |nvidia-imex-580|amd64|{OLD}-1\n"
        state = "active" if machine.loaded else "failed"
        reply["imex"]["service"] = {
            "unit": {"LoadState": "loaded", "ActiveState": state, "UnitFileState": "enabled"},
            "config": "/etc/nvidia-imex/config.cfg",
            "settings": {"IMEX_CMD_ENABLED": "1"},
            "list_path": "/etc/nvidia-imex/nodes_config.cfg",
            "nodes": list(self._fleet.machines),
            "table": {"out": self._table(machine), "error": ""} if machine.loaded else None,
            "has_channel": True,
            **dict.fromkeys(
                ("is_masked", "is_list_newer", "has_socket", "has_slurm_plugin"), False
            ),
        }
        return reply

    def _is_up(self, machine):
        is_settled = machine.now().timestamp() - machine.booted >= _CONNECTING_SECONDS
        is_reachable = machine.is_reachable and machine.name not in self.cut_off
        return machine.loaded and is_reachable and is_settled

    def _table(self, local):
        nodes, rows = [], [" Nodes From\\To  0   1   2"]
        for index, machine in enumerate(self._fleet):
            answers = machine is local or self._is_up(machine)
            status = f"READY - Version: {OLD}" if answers else "UNAVAILABLE - Version:"
            nodes.append(f"Node #{index} - {machine.name} - {status}")
            cells = [
                "C"
                if peer is machine or (self._is_up(peer) and self._is_up(machine))
                else self.before_connecting
                for peer in self._fleet
            ]
            rows.append(f"  {index} {' '.join(cells if answers else 'I' * len(cells))}")
        return "\n".join(nodes + rows)
