"""Teach the Unitree G1 humanoid to walk on snow."""
