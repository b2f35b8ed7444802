"""The plate tests, as tables."""

from snow_rl.evaluation import plate
from snow_rl.stages import Context


def run(context: Context) -> None:
    bevameter = plate.bevameter(context.backend)
    context.write_tables(pressing=plate.pressing(bevameter), shearing=plate.shearing(bevameter))
