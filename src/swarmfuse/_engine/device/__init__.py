"""The state of searches on a device: its buffers, the kernels' arguments and the launches."""
