"""The forms that Kubernetes allows for names."""

from typing import Annotated

from provisioner.model.values import matching

LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"

Name = Annotated[str, matching(LABEL, "a Kubernetes name: lower-case letters, digits and dashes")]
LongName = Annotated[str, matching(rf"(?=.{{,253}}$){LABEL}(\.{LABEL})*", "a lower-case DNS name")]
LayoutName = Annotated[
    str,
    matching(r"[^\W_]([\w.-]{0,61}[^\W_])?", "a label value: letters, digits, `-`, `_` and `.`"),
]
