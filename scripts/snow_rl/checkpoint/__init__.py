"""Checkpoints as NumPy arrays. Nothing here imports Brax, because Brax imports a simulator."""
