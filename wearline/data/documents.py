"""Typed JSON documents of the store."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from wearline.errors import StoreError


class Document(BaseModel):
    """A stored JSON object. A field's alias is its name in the store, so the attribute can be renamed."""

    model_config = ConfigDict(populate_by_name=True, extra="forbid", defer_build=True)

    @classmethod
    def parse(cls, saved: dict[str, Any], key: str) -> Self:
        """Check the JSON data that was read from `key`."""
        try:
            return cls.model_validate(saved)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
            raise StoreError(f"{key} is damaged ({cause}); restore it from a backup") from None

    def as_json(self) -> dict[str, Any]:
        """Give the JSON data to store."""
        return self.model_dump(by_alias=True)
