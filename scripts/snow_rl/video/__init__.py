"""Watching policies walk: on film, or live in a browser."""
