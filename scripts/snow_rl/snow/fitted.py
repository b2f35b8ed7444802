"""Fitted by benchmarks/field_validation.py to the pits that SnowPilot's contributors recorded (snowpilot.org)."""

FIST_STRENGTH = 26700.0  # Pa of a foot's pressure that each metre of hardness F bears
HARDNESS_FACTOR = 1.66  # for each step of hand hardness
RESIDUAL_SHARE = 0.76  # of its strength that crushed snow keeps
GRAIN_FACTORS = {"PP": 0.68, "DF": 0.88, "RG": 1.19, "FC": 0.84, "DH": 0.41, "MF": 1.25, "IF": 1.24}

# The chance of each hardness, from F to I: at the surface, and then under each of those.
NEXT_HARDNESS = [
    [0.621, 0.18, 0.097, 0.077, 0.022, 0.003],
    [0.184, 0.354, 0.196, 0.17, 0.081, 0.014],
    [0.132, 0.156, 0.369, 0.225, 0.099, 0.019],
    [0.097, 0.224, 0.195, 0.347, 0.115, 0.023],
    [0.088, 0.197, 0.294, 0.258, 0.137, 0.026],
    [0.1, 0.221, 0.292, 0.336, 0.039, 0.013],
    [0.114, 0.216, 0.258, 0.342, 0.065, 0.004],
]  # fmt: skip
LOG_THICKNESS_MEANS = [-2.5, -2.29, -2.23, -2.33, -3.37, -4.03]  # by hardness, of metres
LOG_THICKNESS_STDS = [1.12, 1.03, 1.08, 1.28, 1.31, 1.03]
