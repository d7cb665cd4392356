"""The settings of the Kubernetes side."""

import os
import re
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from provisioner.catalog import mig
from provisioner.model import values
from provisioner.model.scalars import typed
from provisioner.model.secrets import Secret
from provisioner.model.section import Section
from provisioner.model.values import Lowered, matching
from provisioner.packaging.versions import numbers

_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"


def _chart(value: Any, info: ValidationInfo) -> str:
    if not isinstance(value, str):
        raise ValueError("must be a path, an oci: or https: URL, or REPOSITORY/NAME")
    if "://" in value:
        return values.url("oci", "https", "http")(value)
    is_reference = re.fullmatch(r"\w[\w-]*/\w[\w-]*", value)
    path = values.local_path(value, info)
    return value if is_reference and not os.path.exists(path) else path


def _free_form(value: Any) -> Any:
    if not isinstance(value, dict):
        raise ValueError("must be a mapping of the chart's values")
    return typed(value)


def _devices(value: Any) -> str | tuple[int, ...]:
    if value == "all":
        return "all"
    items = value if isinstance(value, list | tuple) else ()
    if not items or not all(re.fullmatch(r"[0-9]{1,2}", str(item)) for item in items):
        raise ValueError("must be all, or a list of GPU indices such as [0, 1]")
    return tuple(map(int, items))


def _release(prefix: str) -> BeforeValidator:
    return BeforeValidator(lambda v: prefix + v.lstrip("vV") if isinstance(v, str) else v)


Name = Annotated[str, matching(_LABEL, "a Kubernetes name: lower-case letters, digits and dashes")]
LongName = Annotated[
    str, matching(rf"(?=.{{,253}}$){_LABEL}(\.{_LABEL})*", "a lower-case DNS name")
]
LayoutName = Annotated[
    str,
    matching(r"[^\W_]([\w.-]{0,61}[^\W_])?", "a label value: letters, digits, `-`, `_` and `.`"),
]
Tag = Annotated[str, _release("v"), matching(r"v\d{1,3}(\.\d{1,3}){2}", "a version such as v1.2.3")]
Version = Annotated[
    str,
    _release(""),
    matching(r"\d{1,3}(\.\d{1,3}){1,2}([+-][\w.-]+)?", 'a version such as "1.2.3"'),
]
Registry = Annotated[
    str,
    matching(r"[a-z0-9][a-z0-9.-]*(:\d+)?(/[a-z0-9][\w.-]*)*", "a host and path, with no scheme"),
]
Chart = Annotated[str, PlainValidator(_chart)]
FreeForm = Annotated[dict[str, Any], BeforeValidator(_free_form)]
Profile = Annotated[str, matching(mig.PROFILE, "a MIG profile such as 3g.40gb")]
DeviceId = Annotated[str, matching(r"0x[0-9A-Fa-f]{8}", "a device id such as 0x20B510DE")]
Index = Annotated[int, Field(ge=0, le=99)]


class Kubernetes(Section):
    """Of one node."""

    node_name: LongName | None = None
    exclude: bool = False
    remove_taints: bool = False
    mig_layout: LayoutName | None = None


class Operator(Section):
    version: Tag | None = None
    chart: Chart | None = None
    release: Name | None = None
    namespace: Name | None = None
    cdi: bool | None = None
    registry: Registry | None = None
    pull_secrets: tuple[LongName, ...] = ()
    values: FreeForm = Field(default_factory=dict)


class MigEntry(Section):
    devices: Annotated[
        str | tuple[int, ...], PlainValidator(_devices), PlainSerializer(lambda v: v)
    ]
    enabled: bool = Field(alias="mig-enabled")
    instances: dict[Profile, Annotated[int, Field(ge=0)]] | None = Field(None, alias="mig-devices")
    only: Annotated[
        tuple[DeviceId, ...] | None, BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
    ] = Field(None, alias="device-filter")

    @model_validator(mode="after")
    def _agrees(self) -> "MigEntry":
        if self.enabled and self.instances is None:
            raise ValueError("needs mig-devices with mig-enabled: true; {} is allowed")
        if self.instances and not (self.enabled and any(self.instances.values())):
            raise ValueError("has mig-devices, which need mig-enabled: true and a count above 0")
        return self

    def indices(self, count: int | None) -> tuple[int, ...]:
        return tuple(range(count or 0)) if isinstance(self.devices, str) else self.devices


class Claim(Section):
    gpus: Annotated[int, Field(ge=1, le=32)] = 1
    partitioned: bool = False
    namespace: Name = "default"


class KubeVirt(Section):
    version: Tag | None = None
    claims: dict[Name, Claim] = Field(default_factory=dict)


class VramPlugin(Section):
    version: Version | None = None
    gpu_indices: tuple[Index, ...] = ()
    chart: Chart | None = None
    values: FreeForm = Field(default_factory=dict)


class Mke(Section):
    url: values.HttpsUrl | None = None
    version: Version | None = None
    username: values.Login | None = None
    password: Secret | None = None
    ca_file: values.Certificates | None = None


class Smoke(Section):
    registry: Registry | None = None
    namespace: Name = "default"


class Cluster(Section):
    platform: Annotated[Literal["kubernetes", "mke", "openshift"], Lowered] = "kubernetes"
    kubeconfig: values.LocalPath | None = None
    context: values.Login | None = None
    version: Version | None = None
    allocation: Annotated[Literal["device-plugin", "dra"], Lowered] | None = None
    compute_domains: bool | None = None
    sandbox: Annotated[Literal["none", "kubevirt", "edera"], Lowered] = "none"
    timeout: values.Duration = "10m"
    operator: Operator = Operator()
    mig_layouts: dict[LayoutName, Annotated[tuple[MigEntry, ...], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    kubevirt: KubeVirt = KubeVirt()
    vram_plugin: VramPlugin = VramPlugin()
    mke: Mke = Mke()
    smoke: Smoke = Smoke()

    def __hash__(self) -> int:
        """Nodes are keys, and carry this. Its mappings have no hash."""
        return hash((self.kubeconfig, self.context))

    @property
    def uses_dra(self) -> bool:
        return self.allocation == "dra" or (self.sandbox == "kubevirt" and not self.allocation)

    @property
    def has_gpu_cluster(self) -> bool:
        """Whether the policy is a GPUCluster, and not a ClusterPolicy."""
        return self.uses_dra and self.platform != "openshift"

    @property
    def namespace(self) -> str:
        usual = "nvidia-gpu-operator" if self.platform == "openshift" else "gpu-operator"
        return self.operator.namespace or usual

    @property
    def cdi(self) -> bool:
        return self.platform != "mke" if self.operator.cdi is None else self.operator.cdi

    @property
    def chart(self) -> tuple[int, ...]:
        return numbers(self.operator.version or "")
