"""Building blocks of the schema: numbers as people type them, safe names and strict sections."""

import difflib
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

T = TypeVar("T")


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    if not isinstance(value, str):
        return value
    # YAML 1.1 reads 3e-4 and 1e6 as text.
    try:
        return float(Decimal(value))
    except InvalidOperation:
        raise ValueError(f"expected a number, not {value!r}") from None


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _distinct[T](values: list[T]) -> list[T]:
    for value, times in Counter(values).items():
        if times > 1:
            raise ValueError(f"{value!r} is listed {times} times")
    return values


def _paired(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _ascending(pair: tuple[Any, Any]) -> tuple[Any, Any]:
    if pair[0] > pair[1]:
        raise ValueError("a range lists its lower end first")
    return pair


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """A message for a name that is not among `known`, with the likeliest correction."""
    known = list(known)
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    return f"unknown {kind} {name!r}; {hint}"


def explain(error: ValidationError) -> str:
    problems = []
    for problem in error.errors():
        where = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "string_pattern_mismatch":
            message = "a name starts with a letter or digit, and holds only those and _ . -"
        if problem["type"] not in ("value_error", "missing"):
            message += f" (got {problem['input']!r:.80})"
        problems.append(f"{where}: {message}" if where else message)
    return "; ".join(problems)


Integer = Annotated[int, BeforeValidator(_number)]
Real = Annotated[float, BeforeValidator(_number), Field(allow_inf_nan=False)]
Positive = Annotated[Real, Field(gt=0)]
NonNegative = Annotated[Real, Field(ge=0)]
Share = Annotated[Real, Field(ge=0, le=1)]
Seed = Annotated[Integer, Field(ge=0, lt=2**31)]
# Names become folders and table cells, so they hold nothing that a path or a shell would interpret.
Name = Annotated[str, Field(pattern=r"^[\p{L}\p{N}][\w.-]*$", max_length=64, coerce_numbers_to_str=True)]
Distinct = Annotated[list[T], BeforeValidator(_listed), AfterValidator(_distinct), Field(max_length=1000)]
Span = Annotated[tuple[T, T], BeforeValidator(_paired), AfterValidator(_ascending)]  # a range, or one value


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return given
