"""Score policies on the benchmark and on the stock task."""
