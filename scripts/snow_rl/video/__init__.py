"""Two policies, side by side, on the same episode."""
