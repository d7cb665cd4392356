"""What can go wrong. Each fault strikes just before some event of a run, often on that node."""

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
    if world.inventory.cluster and not machine.has_our_cordon:
        machine.has_foreign_cordon = True


def take_our_cordon_over(world, controller, machine):
    """Someone lifts it, and later cordons the Node for a reason of their own."""
    if machine.has_our_cordon:
        machine.has_our_cordon, machine.has_foreign_cordon = False, True


def hold_a_package(world, controller, machine):
    if machine.installed == OLD and machine.has_holds and not machine.step_under_way:
        machine.has_foreign_hold = True


def lose_the_api_server_for_a_while(world, controller, machine):
    world.is_api_reachable = False
    world.clock.start(
        lambda: setattr(world, "is_api_reachable", True), world.chance.uniform(1, 300)
    )


def set_the_nodes_clock(world, controller, machine):
    machine.clock_error = world.chance.choice([-31_536_000, -3600, 3600, 31_536_000])


def upgrade_the_libraries_under_the_driver(world, controller, machine):
    if machine.is_reachable and machine.gpus_work and not machine.step_under_way:
        machine.loaded = NEW if machine.installed == OLD else OLD
        machine.edits += 1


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
    take_our_cordon_over,
    hold_a_package,
    lose_the_api_server_for_a_while,
    set_the_nodes_clock,
    upgrade_the_libraries_under_the_driver,
]
