"""The base of every mapping of settings."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Layers merge a section key by key, so each of its settings needs a default."""

    model_config = ConfigDict(extra="forbid", frozen=True)
