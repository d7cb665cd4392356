"""The order of everything."""

from provisioner.components import (
    driver,
    fixes,
    gpus,
    kernel,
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
    transaction.assess,
    driver.assess,
    secure_boot.assess,
    operator.assess,
    persistence.assess,
    toolkit.assess,
    runtime.assess,
    pins.assess,
)

# Fixes run in this order.
FIXES: tuple[type[fixes.Fix], ...] = (
    fixes.Subscribe,
    fixes.WriteRepositories,
    fixes.BlockNouveau,
    fixes.SetHolds,
    fixes.SetSigningKey,
    fixes.Transact,
    fixes.BuildModule,
    fixes.ConfigureToolkit,
    fixes.SetPersistence,
    fixes.ConfigureRuntime,
    fixes.StageKey,
    fixes.Reboot,
)
