"""The way out to a robot."""
