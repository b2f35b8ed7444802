"""Physical constants, in SI units. docs/snow.md says which are published and which are chosen."""

COMPACTED_DENSITY = 500.0
FIRM_PRESSURE = 300e3  # ten body weights on a sole; snow that bears this counts as firm
ICE_FRICTION = 0.1
FLOOR_FRICTION = 0.6

SAFE_SINKAGE = 0.2  # bearing capacity is the load carried within this sinkage
