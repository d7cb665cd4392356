"""A site's own labels on its nodes, such as their rack."""

from typing import Annotated

from pydantic import AfterValidator

from provisioner.model import values
from provisioner.model.section import RevocableByName

LabelName = Annotated[str, values.matching(r"\w[\w./-]*", "a label's name, such as rack")]
Labels = Annotated[dict[LabelName, values.OneLine | None], AfterValidator(RevocableByName)]
