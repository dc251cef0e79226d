"""The parameters of estimators. Each is a dataclass field, whose annotation says which values it takes."""

from dataclasses import fields
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, InstanceOf, NonNegativeInt, TypeAdapter, ValidationError

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, lt=1)]
ShareOrAll = Annotated[float, Field(gt=0, le=1)]
ClassWeight = Literal["balanced"] | dict[Any, Any] | None
Seed = NonNegativeInt | InstanceOf[np.random.RandomState] | None


def check_parameters(estimator: Any) -> None:
    """Raise `ValueError` for the first parameter whose value its annotation does not allow."""
    for name, adapter in _adapters(estimator.__class__).items():
        value = getattr(estimator, name)
        try:
            adapter.validate_python(value.item() if isinstance(value, np.generic) else value, strict=True)
        except ValidationError as error:
            allowed = ", or ".join(problem["msg"].removeprefix("Input should ") for problem in error.errors())
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must {allowed}; got {value!r}."
            ) from None


@cache
def _adapters(estimator_type: type) -> dict[str, TypeAdapter[Any]]:
    annotations: dict[str, Any] = {field.name: field.type for field in fields(estimator_type)}
    return {name: TypeAdapter(annotation) for name, annotation in annotations.items()}
