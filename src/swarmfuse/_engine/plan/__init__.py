"""From a checked problem to a device, a driver and a layout in memory. Nothing here builds or runs a kernel."""
