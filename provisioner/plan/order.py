"""The order of everything."""

from provisioner.components import (
    driver,
    fixes,
    gpus,
    kernel,
    persistence,
    pins,
    repositories,
    runtime,
    toolkit,
    transaction,
)

# Findings are listed in this order.
COMPONENTS = (
    gpus.assess,
    repositories.assess,
    kernel.assess,
    transaction.assess,
    driver.assess,
    persistence.assess,
    toolkit.assess,
    runtime.assess,
    pins.assess,
)

# Fixes run in this order.
FIXES: tuple[type[fixes.Fix], ...] = (
    fixes.WriteRepositories,
    fixes.BlockNouveau,
    fixes.SetHolds,
    fixes.Transact,
    fixes.BuildModule,
    fixes.ConfigureToolkit,
    fixes.SetPersistence,
    fixes.ConfigureRuntime,
    fixes.Reboot,
)
