"""What is folded into a random key, to draw from it independently of the key's own splits."""


class Stream:
    # Each lies above any number of splits, because splitting also folds in 0, 1, 2 and so on.
    FORWARD_COMMAND = 2**20  # into a command's key
    TRAINING_GROUND = 2**20  # this and the next two into an episode's key
    SENSORS = 2**20 + 1
    HELD_OUT_GROUND = 2**21
    EVALUATION = 2**30  # into a seed's key
