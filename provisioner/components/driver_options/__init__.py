"""The options of the kernel module `nvidia`, from the setting `driver.options`."""
