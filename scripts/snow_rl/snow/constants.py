"""Physical constants, in SI units. docs/snow.md says which are published and which are chosen."""

GRAVITY = 9.81
BODY_WEIGHT = 33.34 * GRAVITY
SOLE_LENGTH, SOLE_WIDTH = 0.18, 0.06
SOLE_AREA = SOLE_LENGTH * SOLE_WIDTH

COMPACTED_DENSITY = 500.0
FIRM_PRESSURE = 300e3  # ten body weights on a sole; snow that bears this counts as firm
ICE_FRICTION = 0.1
FLOOR_FRICTION = 0.6

SAFE_SINKAGE = 0.2  # bearing capacity is the load carried within this sinkage
BEARING_CAP = 2 * BODY_WEIGHT  # the capacity reported for ground that is firm within it
