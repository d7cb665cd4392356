"""What can go wrong. Each fault strikes just before some event of a run, often on that node."""

from tests.loop.fakes.gpu_health import GpuFault
from tests.loop.fakes.machine import NEW, OLD


def kill_the_controller(world, controller, machine):
    controller.is_killed = True


def press_ctrl_c(world, controller, machine):
    controller.winding_down.set()


def press_ctrl_c_twice(world, controller, machine):
    controller.engine.cancel.set()


def lose_the_node(world, controller, machine):
    world.power_off(machine)


def lose_the_node_for_a_while(world, controller, machine):
    world.power_off(machine)
    world.clock.start(lambda: world.power_on(machine), world.chance.uniform(5, 900))


def cut_the_network_for_a_moment(world, controller, machine):
    if machine.is_reachable:
        machine.is_reachable = False
        world.clock.start(lambda: world.reconnect(machine), world.chance.uniform(1, 90))


def doom_the_next_reboot(world, controller, machine):
    machine.dies_in_reboot = True


def start_a_job(world, controller, machine):
    """Not every job comes through a scheduler."""
    if machine.is_reachable and machine.gpus_work and not machine.step_under_way:
        machine.jobs = ["train.py"]


def pause_the_node(world, controller, machine):
    if machine.paused_since is None:
        machine.paused_since = world.clock.monotonic()
        machine.edit_journal(paused={"reason": "a demo", "owner": "ana", "since": "noon"})


def break_a_hook(world, controller, machine):
    machine.failing_hooks.add(world.chance.choice(["before", "after"]))


def fill_the_nodes_disk(world, controller, machine):
    machine.is_disk_full = True


def fill_the_controllers_disks(world, controller, machine):
    world.can_write_on_controllers = False


def lose_the_mirror(world, controller, machine):
    machine.refusing.add("transact")


def cordon_the_node(world, controller, machine):
    if machine.is_in_kubernetes and not (machine.has_our_cordon or machine.is_quarantined):
        machine.has_foreign_cordon = True


def take_our_cordon_over(world, controller, machine):
    """Someone lifts it, and later cordons the Node for a reason of their own."""
    if machine.is_in_kubernetes and (machine.has_our_cordon or machine.is_quarantined):
        machine.has_our_cordon = machine.is_quarantined = False
        machine.has_foreign_cordon = True


def hold_a_package(world, controller, machine):
    if machine.installed == OLD and machine.has_holds and not machine.step_under_way:
        machine.has_foreign_hold = True


def lose_the_api_server_for_a_while(world, controller, machine):
    def recover():
        world.is_api_reachable = True
        world.observer.scheduler_answers("kubernetes")

    world.is_api_reachable = False
    world.observer.scheduler_falls_silent("kubernetes")
    world.clock.start(recover, world.chance.uniform(1, 300))


def set_the_nodes_clock(world, controller, machine):
    """Slurm's nodes cannot work with a wrong clock, since munge refuses them."""
    if not machine.slurm:
        machine.clock_error = world.chance.choice([-31_536_000, -3600, 3600, 31_536_000])


def upgrade_the_libraries_under_the_driver(world, controller, machine):
    if machine.is_reachable and machine.gpus_work and not machine.step_under_way:
        machine.loaded = NEW if machine.installed == OLD else OLD
        machine.edits += 1


def fail_a_gpu(world, controller, machine):
    machine.fail_gpu(_some_gpu_fault(world.chance))


def fail_a_gpu_at_the_next_boot(world, controller, machine):
    machine.fail_gpu(_some_gpu_fault(world.chance), at_next_boot=True)


def _some_gpu_fault(chance):
    signal, cured_by = chance.choice(_GPU_FAULTS)
    return GpuFault(signal, chance.randrange(2), cured_by)


def refuse_resets(world, controller, machine):
    machine.health.refuses_reset = True


def lift_a_quarantine(world, controller, machine):
    machine.is_quarantined = False


def submit_a_job(world, controller, machine):
    if machine.slurm:
        machine.slurm.submit_some_job(machine.name)


def drain_as_an_administrator(world, controller, machine):
    """It replaces any reason."""
    if machine.slurm:
        machine.slurm.drain_for_another(machine.name, "swap the PSU")


def drain_as_a_health_check(world, controller, machine):
    """It leaves a drained node alone."""
    if machine.slurm and not machine.slurm.is_drained(machine.name):
        machine.slurm.drain_for_another(machine.name, "NHC: /scratch is not mounted")


def resume_a_node(world, controller, machine):
    if machine.slurm:
        machine.slurm.resume_for_another(machine.name)


def lose_slurmctld_for_a_while(world, controller, machine):
    def recover():
        world.slurm.is_up = True
        world.observer.scheduler_answers("slurm")

    if world.slurm:
        world.slurm.is_up = False
        world.observer.scheduler_falls_silent("slurm")
        world.clock.start(recover, world.chance.uniform(1, 400))


def delay_slurmd_after_the_next_boot(world, controller, machine):
    if machine.slurm:
        machine.slurm.nodes[machine.name].slurmd_delay = world.chance.choice([90, 3000])


def hide_a_gpu_from_slurmd(world, controller, machine):
    if machine.slurm:
        machine.slurm.nodes[machine.name].gpus_found = machine.gpus - 1


def sicken_the_canary(world, controller, machine):
    """The node has just come back from its turn."""
    troubles = [fail_a_gpu, fail_a_gpu, lose_the_node, cordon_the_node, drain_as_a_health_check]
    world.chance.choice(troubles)(world, controller, machine)
    if world.chance.random() < 0.3:
        lose_slurmctld_for_a_while(world, controller, machine)


# What shows, and what cures it. After each of them, GPU work fails.
_GPU_FAULTS = [
    *[(119, "reset"), ("ecc", "reset")] * 2,
    (119, "reboot"),
    ("ecc", "reboot"),
    ("needs_reboot", "reboot"),
    (119, None),
    ("ecc", None),
    ("remap_failure", None),
]
FAULTS = [
    *[kill_the_controller] * 4,
    press_ctrl_c,
    press_ctrl_c_twice,
    *[lose_the_node, lose_the_node_for_a_while, start_a_job] * 2,
    cut_the_network_for_a_moment,
    doom_the_next_reboot,
    pause_the_node,
    break_a_hook,
    fill_the_nodes_disk,
    fill_the_controllers_disks,
    lose_the_mirror,
    cordon_the_node,
    *[take_our_cordon_over] * 3,
    hold_a_package,
    lose_the_api_server_for_a_while,
    set_the_nodes_clock,
    upgrade_the_libraries_under_the_driver,
]
# These join the others in a fleet whose GPUs fail.
OF_GPUS = [*[fail_a_gpu] * 10, *[fail_a_gpu_at_the_next_boot, refuse_resets, lift_a_quarantine] * 2]
# And these in one that has Slurm.
OF_SLURM = [
    *[submit_a_job, drain_as_an_administrator, drain_as_a_health_check, resume_a_node] * 3,
    *[lose_slurmctld_for_a_while, delay_slurmd_after_the_next_boot, hide_a_gpu_from_slurmd] * 3,
]
