"""Proximal policy optimisation on Brax's networks. It knows no robot."""
