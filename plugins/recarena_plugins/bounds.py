"""Types of bounded parameters. They stand apart from `params`, which imports torch."""

from typing import Annotated

from pydantic import Field

Share = Annotated[float, Field(ge=0, le=1)]
Exponent = Annotated[float, Field(ge=0, le=4)]  # float32 cannot hold higher powers of counts
