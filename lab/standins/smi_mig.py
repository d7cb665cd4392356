"""nvidia-smi mig: -lgi, -cgi, -cci, -dci and -dgi. Each function yields what it prints."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gpu_state import Gpu
from nvml import IN_USE, Refusal, jobs

_INVALID, _NOT_FOUND, _NO_ROOM = 2, 6, 255
Instance = dict[str, Any]


class Profile(NamedTuple):
    id: int
    slices: int
    size: int  # in slots
    instance_ids: dict[int, int]  # by the first slot, in the order in which the driver tries them


_SEVEN_SLICES = (
    Profile(19, 1, 1, {6: 13, 4: 11, 5: 12, 0: 7, 1: 8, 2: 9, 3: 10}),
    Profile(15, 1, 2, {6: 6, 4: 5, 0: 3, 2: 4}),
    Profile(14, 2, 2, {4: 5, 0: 3, 2: 4}),
    Profile(9, 3, 4, {4: 2, 0: 1}),
    Profile(5, 4, 4, {0: 1}),
    Profile(0, 7, 8, {0: 0}),
)
_FOUR_SLICES = (
    Profile(14, 1, 1, {0: 3, 1: 4, 2: 5, 3: 6}),
    Profile(5, 2, 2, {0: 1, 2: 2}),
    Profile(0, 4, 4, {0: 0}),
)


def _profiles(gpu: Gpu) -> dict[str, Profile]:
    sizes = gpu.model.mig_sizes
    shapes = _SEVEN_SLICES if len(sizes) == len(_SEVEN_SLICES) else _FOUR_SLICES
    return {f"{shape.slices}g.{size}gb": shape for shape, size in zip(shapes, sizes, strict=True)}


def _id(gpu: Gpu, instance: Instance) -> int:
    return _profiles(gpu)[instance["profile"]].instance_ids.get(instance["start"], 0)


def answer(options: dict[str, str], every_gpu: dict[int, Gpu]) -> Iterator[str]:
    gpus = {index: gpu for index, gpu in every_gpu.items() if gpu.is_mig}
    if not gpus:
        raise Refusal(_NOT_FOUND, "No MIG-enabled devices found.")
    match sorted(options.keys() - {"mig", "-i"}):
        case ["-lgi"]:
            return _list(gpus)
        case ["-cgi"] | ["-C", "-cgi"]:
            return _create(gpus, options["-cgi"].split(","), "-C" in options)
        case ["-cci", "-gi"]:
            return _divide(gpus, options["-gi"], options["-cci"].split(","))
        case ["-dci"]:
            return _destroy_compute_instances(gpus)
        case ["-dgi"]:
            return _destroy_gpu_instances(gpus)
    raise Refusal(_INVALID, "Invalid combination of input arguments.")


def _list(gpus: dict[int, Gpu]) -> Iterator[str]:
    if not any(gpu.gpu_instances for gpu in gpus.values()):
        raise Refusal(_NOT_FOUND, "No GPU instances found: Not Found")
    rule = f"+{'-' * 55}+"
    yield rule
    yield f"| {'GPU instances:':54}|"
    yield "| GPU   Name             Profile  Instance   Placement  |"
    yield "|                          ID       ID       Start:Size |"
    yield f"|{'=' * 55}|"
    for index, gpu in gpus.items():
        for each in gpu.gpu_instances:
            profile = _profiles(gpu)[each["profile"]]
            numbers = f"{profile.id:3}{_id(gpu, each):9}{each['start']:11}:{profile.size}"
            yield f"|{index:4}  MIG {each['profile']:15}{numbers}     |"
            yield rule


def _create(gpus: dict[int, Gpu], asked: list[str], with_device: bool) -> Iterator[str]:
    for index, gpu in gpus.items():
        profiles = _profiles(gpu)
        for specifier in asked:
            given, _, place = specifier.partition(":")
            name = next((n for n, each in profiles.items() if given in (n, str(each.id))), None)
            if not name:
                raise _not_created(index, given, _INVALID, "Invalid Argument")
            profile = profiles[name]
            free = [start for start in profile.instance_ids if _is_free(gpu, start, profile.size)]
            starts = [start for start in free if place in ("", str(start))]
            if not starts:
                raise _not_created(index, given, _NO_ROOM, "Insufficient Resources")
            made = {"profile": name, "start": starts[0], "devices": []}
            gpu.modes.set(instances=[*gpu.gpu_instances, made])
            yield (
                f"Successfully created GPU instance ID {_id(gpu, made):2} on GPU {index:2} "
                f"using profile MIG {name} (ID {profile.id:2})"
            )
            if with_device:
                yield from _divide({index: gpu}, str(_id(gpu, made)), [name])


def _not_created(index: int, profile: str, code: int, cause: str) -> Refusal:
    unable = f"Unable to create a GPU instance on GPU {index:2} using profile {profile}: {cause}"
    return Refusal(code, unable, f"Failed to create GPU instances: {cause}")


def _is_free(gpu: Gpu, start: int, size: int) -> bool:
    return not any(
        start < each["start"] + _profiles(gpu)[each["profile"]].size
        and each["start"] < start + size
        for each in gpu.gpu_instances
    )


def _slices(device: str) -> int:
    return int(re.split("[cg]", device)[0])


def _divide(gpus: dict[int, Gpu], instance_id: str, devices: list[str]) -> Iterator[str]:
    for index, gpu in gpus.items():
        instances = gpu.gpu_instances
        instance = next((each for each in instances if str(_id(gpu, each)) == instance_id), None)
        if not instance:
            raise Refusal(_NOT_FOUND, "No GPU instances found: Not Found")
        for device in devices:
            if re.sub(r"^\dc\.", "", device) != instance["profile"]:
                raise Refusal(_INVALID, "Failed to create compute instances: Invalid Argument")
            if sum(map(_slices, [*instance["devices"], device])) > _slices(instance["profile"]):
                failed = "Failed to create compute instances: Insufficient Resources"
                raise Refusal(_NO_ROOM, failed)
            number = len(instance["devices"])
            instance["devices"].append(device)
            gpu.modes.set(instances=instances)
            profile_id = min(_slices(device) - 1, 4)
            yield (
                f"Successfully created compute instance ID {number:2} on GPU {index:2} "
                f"GPU instance ID {instance_id:>2} using profile MIG {device} (ID {profile_id:2})"
            )


def _destroy_compute_instances(gpus: dict[int, Gpu]) -> Iterator[str]:
    if not any(gpu.instances for gpu in gpus.values()):
        raise Refusal(_NOT_FOUND, "No compute instances found: Not Found")
    for index, gpu in gpus.items():
        # A job in the lab has the GPU's node open, and so counts as using each of its instances.
        if gpu.instances and index in jobs():
            raise Refusal(IN_USE, "Failed to destroy compute instances: In use by another client")
        for each in gpu.gpu_instances:
            for number in range(len(each["devices"])):
                yield (
                    f"Successfully destroyed compute instance ID {number:2} from GPU {index:2} "
                    f"GPU instance ID {_id(gpu, each):2}"
                )
        gpu.modes.set(instances=[{**each, "devices": []} for each in gpu.gpu_instances])


def _destroy_gpu_instances(gpus: dict[int, Gpu]) -> Iterator[str]:
    if not any(gpu.gpu_instances for gpu in gpus.values()):
        raise Refusal(_NOT_FOUND, "No GPU instances found: Not Found")
    for index, gpu in gpus.items():
        if gpu.instances:
            raise Refusal(IN_USE, "Failed to destroy GPU instances: In use by another client")
        for each in gpu.gpu_instances:
            yield f"Successfully destroyed GPU instance ID {_id(gpu, each):2} from GPU {index:2}"
        gpu.modes.set(instances=[])
