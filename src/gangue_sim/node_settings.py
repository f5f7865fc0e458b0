"""The simulator node's settings."""

from gangue_base.settings import Settings, setting


class SimulatorSettings(Settings):
    """The simulator node."""

    scenario: str = setting("nominal", "A scenario file, or the name of a shipped one.")
    seed: int = setting(0, "Chooses the lumps, the belt and the light.", within=(0, 2**31 - 1))
