"""The host's loop, which runs searches chunk by chunk and attends to the user between launches."""
