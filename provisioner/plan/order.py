"""The order of everything."""

from provisioner.components import (
    arguments,
    cdi,
    driver,
    fabric,
    fixes,
    gpus,
    guest,
    kernel,
    kubevirt,
    operator,
    persistence,
    pins,
    repositories,
    runtime,
    secure_boot,
    subscription,
    toolkit,
    transaction,
)

# Findings are listed in this order.
COMPONENTS = (
    gpus.assess,
    subscription.assess,
    repositories.assess,
    kernel.assess,
    arguments.assess,
    transaction.assess,
    driver.assess,
    secure_boot.assess,
    operator.assess,
    guest.assess,
    fabric.assess,
    persistence.assess,
    toolkit.assess,
    cdi.assess,
    runtime.assess,
    kubevirt.assess,
    pins.assess,
)

# Fixes run in this order.
FIXES: tuple[type[fixes.Fix], ...] = (
    fixes.Subscribe,
    fixes.WriteRepositories,
    fixes.BlockNouveau,
    fixes.SetArguments,
    fixes.SetHolds,
    fixes.SetSigningKey,
    fixes.Transact,
    fixes.BuildModule,
    fixes.ConfigureToolkit,
    fixes.ConfigureFabric,
    fixes.SetPersistence,
    fixes.PreparePassthrough,
    fixes.ConfigureRuntime,
    fixes.StageKey,
    fixes.Reboot,
)
