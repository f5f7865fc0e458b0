"""The sorting node's settings."""

from pydantic import Field

from gangue_sorting.ledger import LedgerSettings
from gangue_sorting.settings import SortingSettings


class SortingNodeSettings(SortingSettings):
    """The sorting node."""

    ledger: LedgerSettings = Field(default_factory=LedgerSettings)
