"""How one seed's fleet is laid out: its schedulers, racks, units, groups, windows and soak."""

from dataclasses import dataclass, field

FEATURES = ("slurm", "spread", "units", "groups", "soak")
_NOON = 12 * 60


@dataclass
class Shape:
    """A fleet without features has none of it. All is plain data, for the observer to go by."""

    features: tuple = ()
    schedulers: dict = field(default_factory=dict)  # "slurm", "kubernetes" or "none", by node
    units: dict = field(default_factory=dict)  # all members, by each of them
    bounds: list = field(default_factory=list)  # each a title, its nodes, and how many may be out
    windows: dict = field(default_factory=dict)  # by node: the seconds when it opens and closes
    soak: int = 0
    has_hooks: bool = False

    @classmethod
    def by_chance(cls, chance):
        if chance.random() < 0.35:
            return cls((chance.choice(FEATURES),))
        return cls(tuple(each for each in FEATURES if chance.random() < 0.6) or FEATURES)

    def add_to(self, settings, names, chance):
        """Lay the nodes out, and say so in the inventory's settings."""
        settings["nodes"] = {name: {"labels": {}} for name in names}
        self.has_hooks = "hooks" in settings["rollout"]
        self._add_schedulers(settings, chance)
        if "units" in self.features:
            self._add_units(settings, chance)
        if "spread" in self.features:
            self._add_racks(settings, chance)
        if "groups" in self.features:
            self._add_groups(settings, chance)
        if "soak" in self.features:
            self.soak = chance.choice([600, 1200])
            settings["rollout"]["soak"] = f"{self.soak}s"

    def open_the_windows(self, settings):
        self.windows = {}
        settings["rollout"]["window"] = {"from": "00:00", "to": "00:00"}
        for group in settings.get("groups", {}).values():
            group["rollout"].pop("window", None)

    def _add_schedulers(self, settings, chance):
        kinds = ["kubernetes"] * 3 + ["none"] if "cluster" in settings else ["none"]
        if settings["drift"].get("quarantine"):
            kinds = ["kubernetes"]
        if "slurm" in self.features:
            kinds = ["slurm"] * 4 + (kinds if "cluster" in settings else [])
            settings["rollout"]["drain"] = {"timeout": chance.choice(["5m", "15m", "40m"])}
        for name, node in settings["nodes"].items():
            self.schedulers[name] = chance.choice(kinds)
            if self.schedulers[name] == "slurm":
                node["slurm"] = {"timeout": "2m"}
            elif self.schedulers[name] == "none" and "cluster" in settings:
                node["kubernetes"] = {"exclude": True}

    def _add_units(self, settings, chance):
        rollout, left = settings["rollout"], list(settings["nodes"])
        rollout["together"] = "pod"
        while left:
            size = min(chance.choice([1, 2, 2, 3]), rollout["max_unavailable"])
            members, left = left[:size], left[size:]
            for name in members:
                settings["nodes"][name]["labels"]["pod"] = members[0]
                if len(members) > 1:
                    self.units[name] = members

    def _add_racks(self, settings, chance):
        racks = {}
        for name, node in settings["nodes"].items():
            node["labels"]["rack"] = chance.choice(["r1", "r2"])
            racks.setdefault(node["labels"]["rack"], set()).add(name)
        size = max(map(self._least_budget, racks.values()))
        settings["rollout"]["spread"] = {"by": "rack", "max_unavailable": size}
        self.bounds += [(f"the rack {rack}", members, size) for rack, members in racks.items()]

    def _add_groups(self, settings, chance):
        """They may overlap, and then the later one's window counts."""
        names = list(settings["nodes"])
        if chance.random() < 0.4:
            settings["rollout"]["window"] = self._window(names, -60, chance.choice([10, 40]))
        settings["groups"] = {}
        for group in ("first", "second"):
            members = chance.sample(names, chance.randint(1, len(names)))
            size = self._least_budget(set(members)) + chance.choice([0, 0, 1])
            rollout = {"max_unavailable": size}
            if chance.random() < 0.5:
                opens, closes = chance.choice([(-60, 5), (-60, 25), (15, 120), (-60, 600)])
                rollout["window"] = self._window(members, opens, closes)
            settings["groups"][group] = {"rollout": rollout}
            self.bounds.append((f"the group {group}", set(members), size))
            for name in members:
                settings["nodes"][name].setdefault("group", []).append(group)

    def _window(self, names, opens, closes):
        """Both are in minutes from the start of the simulation, which is at noon."""
        self.windows |= dict.fromkeys(names, (opens * 60, closes * 60))
        times = ["{:02}:{:02}".format(*divmod(_NOON + each, 60)) for each in (opens, closes)]
        return {"from": times[0], "to": times[1]}

    def _least_budget(self, members):
        """With less, one of the units could never have its turn."""
        return max(len(members.intersection(self.units.get(name, [name]))) for name in members)
