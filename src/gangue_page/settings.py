"""The page node's settings."""

from pydantic import field_validator

from gangue_base.settings import Settings, setting


class PageSettings(Settings):
    """The operator's page."""

    host: str = setting(
        "127.0.0.1", "The address to listen on. 0.0.0.0 shows the page to the whole network."
    )
    port: int = setting(8470, "The port to listen on. 0 takes a free one.", within=(0, 65535))
    allowed_hosts: list[str] = setting(
        [], "The names by which browsers may ask for the page, besides localhost and IP addresses."
    )

    @field_validator("host")
    @classmethod
    def _host_is_given(cls, host: str) -> str:
        if not host.strip():  # a socket would take it for every address
            raise ValueError("give 127.0.0.1 for this machine alone, or 0.0.0.0 for the network")
        return host
