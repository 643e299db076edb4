"""Particle swarm optimisation, synchronous and asynchronous."""
