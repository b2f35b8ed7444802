"""Physical constants, in SI units. docs/snow.md says which are published and which are chosen."""

from snow_rl.robot.body import BODY_WEIGHT, GRAVITY

COMPACTED_DENSITY = 500.0
FIRM_PRESSURE = 300e3  # ten body weights on a sole; snow that bears this counts as firm
ICE_FRICTION = 0.1
FLOOR_FRICTION = 0.6
THINNEST_CRUST = 0.2 * BODY_WEIGHT  # a surface that bears less counts as soft

SAFE_SINKAGE = 0.2  # bearing capacity is the load carried within this sinkage

# The person whose sinkage stands for a terrain's: 80 kg on one boot of 0.3 m by 0.1 m.
PERSON_WEIGHT, BOOT_AREA, BOOT_OUTLINE = 80 * GRAVITY, 0.03, 0.8
BOOT_PRESSURE = PERSON_WEIGHT / BOOT_AREA

BRIDGE_STRENGTH = 2400.0  # N that a snow bridge bears for each metre of its thickness: 5 kPa round a sole's outline
