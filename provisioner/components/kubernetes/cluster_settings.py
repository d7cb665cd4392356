"""The settings of the Kubernetes cluster."""

import os
import re
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationInfo,
)

from provisioner.catalog.operator import GPU_CLUSTER
from provisioner.components.kubernetes.mig_entry import MigEntry
from provisioner.components.kubernetes.names import LayoutName, LongName, Name
from provisioner.model import values
from provisioner.model.scalars import with_helm_types
from provisioner.model.secrets import Secret
from provisioner.model.section import Section
from provisioner.model.values import Lowered, matching
from provisioner.packaging.versions import numbers


def _chart(value: Any, info: ValidationInfo) -> str:
    if not isinstance(value, str):
        raise ValueError("must be a path, an oci: or https: URL, or REPOSITORY/NAME")
    if "://" in value:
        return values.url("oci", "https", "http")(value)
    path = values.local_path(value, info)
    # `nvidia/gpu-operator` names a chart in a Helm repository, unless there is such a folder.
    if re.fullmatch(r"\w[\w-]*/\w[\w-]*", value) and not os.path.exists(path):
        return value
    return path


def _free_form(value: Any) -> Any:
    if not isinstance(value, dict):
        raise ValueError("must be a mapping of the chart's values")
    return with_helm_types(value)


def _with_prefix(prefix: str) -> BeforeValidator:
    """Gives a version this prefix, whether or not it was typed with a leading `v`."""
    return values.tidied(lambda version: prefix + version.lstrip("vV"))


Tag = Annotated[
    str, _with_prefix("v"), matching(r"v\d{1,3}(\.\d{1,3}){2}", "a version such as v1.2.3")
]
Version = Annotated[
    str,
    _with_prefix(""),
    matching(r"\d{1,3}(\.\d{1,3}){1,2}([+-][\w.-]+)?", 'a version such as "1.2.3"'),
]
Registry = Annotated[
    str,
    matching(r"[a-z0-9][a-z0-9.-]*(:\d+)?(/[a-z0-9][\w.-]*)*", "a host and path, with no scheme"),
]
Chart = Annotated[str, PlainValidator(_chart, json_schema_input_type=str)]
FreeForm = Annotated[dict[str, Any], BeforeValidator(_free_form)]
Index = Annotated[int, Field(ge=0, le=99)]


class Operator(Section):
    """The NVIDIA GPU Operator."""

    version: Tag | None = Field(
        default=None,
        description=(
            "The version of the Operator's chart, such as `v26.7.0`. It is required, unless the "
            "cluster is named only so that nodes can be drained."
        ),
    )
    chart: Chart | None = Field(
        default=None,
        description=(
            "Where the chart is, as a path, a URL or `repo/name`. The default is NVIDIA's "
            "repository."
        ),
    )
    release: Name | None = Field(
        default=None,
        description=(
            "The name of the Helm release. The default is that of the release that is installed."
        ),
    )
    namespace: Name | None = Field(
        default=None,
        description=(
            "The Operator's namespace. The default is `gpu-operator`, or `nvidia-gpu-operator` "
            "on OpenShift."
        ),
    )
    cdi: bool | None = Field(
        default=None,
        description=(
            "Whether the Operator uses the Container Device Interface. The default is `true`, "
            "except on MKE."
        ),
    )
    registry: Registry | None = Field(
        default=None,
        description="The host of a registry mirror, in which each image keeps its path.",
    )
    pull_secrets: tuple[LongName, ...] = Field(
        default=(),
        description="The names of existing Secrets with which images are pulled from the mirror.",
    )
    values: FreeForm = Field(
        default_factory=dict,
        description=(
            "More Helm values or, on OpenShift, more of the policy's spec. A value that "
            "contradicts the inventory is an error. They are written to `values.yaml`, so keep "
            "secrets out of them."
        ),
    )


class Claim(Section):
    """A request for GPUs that a virtual machine can use."""

    gpus: Annotated[int, Field(ge=1, le=32)] = Field(
        default=1,
        description="How many GPUs the claim asks for.",
    )
    partitioned: bool = Field(
        default=False,
        description="Whether the GPUs must form one partition of the NVSwitch fabric.",
    )
    namespace: Name = Field(
        default="default",
        description="The namespace of the claim's ResourceClaimTemplate.",
    )


class KubeVirt(Section):
    """KubeVirt, which passes GPUs through to virtual machines."""

    version: Tag | None = Field(
        default=None,
        description=(
            "KubeVirt's version, such as `v1.9.0`. It decides which feature gates are needed."
        ),
    )
    claims: dict[Name, Claim] = Field(
        default_factory=dict,
        description="Requests for GPUs, by name. Each becomes a ResourceClaimTemplate.",
    )


class VramPlugin(Section):
    """Kamiwaza's VRAM plugin, which shares a GPU between pods."""

    version: Version | None = Field(
        default=None,
        description="The version of the plugin's chart. Setting it installs the plugin.",
    )
    gpu_indices: tuple[Index, ...] = Field(
        default=(),
        description="The indices of the GPUs that the plugin shares. The default is all of them.",
    )
    chart: Chart | None = Field(
        default=None,
        description="Where the plugin's chart is, as a path, a URL or `repo/name`.",
    )
    values: FreeForm = Field(
        default_factory=dict,
        description="More Helm values for the plugin's chart.",
    )


class Mke(Section):
    """Mirantis Kubernetes Engine 3."""

    url: values.HttpsUrl | None = Field(
        default=None,
        description=(
            "The https URL of MKE's API. Without it, you merge `mke.toml` into MKE's "
            "configuration yourself."
        ),
    )
    version: Version | None = Field(
        default=None,
        description=(
            'MKE\'s version, such as `"3.9.7"`. A combination of versions that Mirantis has not '
            "validated gives a warning."
        ),
    )
    username: values.OneLine | None = Field(
        default=None,
        description="The user to log in to MKE's API as.",
    )
    password: Secret | None = Field(
        default=None,
        description="The password for MKE's API.",
    )
    ca_file: values.Certificates | None = Field(
        default=None,
        description=(
            "The path of the certificate authorities that MKE's API is checked against, in PEM "
            "form."
        ),
    )


class Smoke(Section):
    """The pods that test the cluster's GPUs."""

    registry: Registry | None = Field(
        default=None,
        description="The host of a registry mirror for the test pods' images.",
    )
    namespace: Name = Field(
        default="default",
        description=(
            "The namespace of the test pods. If Pod Security refuses a pod there, the pod gets a "
            "namespace of its own."
        ),
    )


class Cluster(Section):
    """The Kubernetes cluster that the nodes belong to. See docs/cluster.md."""

    platform: Annotated[Literal["kubernetes", "mke", "openshift"], Lowered] = Field(
        default="kubernetes",
        description=(
            "The kind of cluster. On OpenShift, only the policy of an Operator that is "
            "already installed is managed."
        ),
    )
    kubeconfig: values.LocalPath | None = Field(
        default=None,
        description="The path of the kubeconfig file. The default is kubectl's own.",
    )
    context: values.OneLine | None = Field(
        default=None,
        description="The kubeconfig context to use. The default is kubectl's own.",
    )
    version: Version | None = Field(
        default=None,
        description=(
            'The Kubernetes version, such as `"1.34.9"`, for the rules and the rendering that '
            "work offline. If the live cluster has another minor version, the run stops."
        ),
    )
    allocation: Annotated[Literal["device-plugin", "dra"], Lowered] | None = Field(
        default=None,
        description=(
            "How pods are given GPUs. The default is `device-plugin`, or `dra` when the sandbox "
            "is `kubevirt`."
        ),
    )
    compute_domains: bool | None = Field(
        default=None,
        description="Whether DRA's ComputeDomains are turned on.",
    )
    sandbox: Annotated[Literal["none", "kubevirt", "edera"], Lowered] = Field(
        default="none",
        description=(
            "What isolates the workloads that use GPUs. See docs/platforms.md for what it "
            "needs of the hosts."
        ),
    )
    timeout: values.Duration = Field(
        default="10m",
        description="How long to wait for Helm, the Operator, a MIG change or a test pod.",
    )
    operator: Operator = Operator()
    mig_layouts: dict[LayoutName, Annotated[tuple[MigEntry, ...], Field(min_length=1)]] = Field(
        default_factory=dict,
        description=(
            "MIG layouts by name, each a list of entries in mig-parted's format. They replace "
            "the Operator's stock layouts."
        ),
    )
    mig_strategy: Annotated[Literal["mixed", "single"], Lowered] | None = Field(
        default=None,
        description=(
            "How MIG instances are advertised: `mixed` as `nvidia.com/mig-PROFILE`, and `single` "
            "as `nvidia.com/gpu`. The default is `mixed` where the host has the driver or a node "
            "has a layout, and otherwise the Operator's own. See docs/mig.md."
        ),
    )
    kubevirt: KubeVirt = KubeVirt()
    vram_plugin: VramPlugin = VramPlugin()
    mke: Mke = Mke()
    smoke: Smoke = Smoke()

    _has_dra_in_cluster_policy: bool = PrivateAttr(default=False)

    def __hash__(self) -> int:
        """Nodes are used as keys and hold the cluster, whose mappings cannot be hashed."""
        return hash((self.kubeconfig, self.context))

    @property
    def uses_dra(self) -> bool:
        return self.allocation == "dra" or (self.sandbox == "kubevirt" and not self.allocation)

    @property
    def has_gpu_cluster(self) -> bool:
        """Whether the policy is a GPUCluster, and not a ClusterPolicy."""
        if self.platform == "openshift":
            return self.uses_dra and self.chart >= GPU_CLUSTER and not self._uses_guides_policy
        return self.uses_dra

    @property
    def _uses_guides_policy(self) -> bool:
        """Only the ClusterPolicy of NVIDIA's guide has `draDriver.gpus.enabled`."""
        dra_driver = self.operator.values.get("draDriver")
        gpus = dra_driver.get("gpus") if isinstance(dra_driver, dict) else None
        return self._has_dra_in_cluster_policy or (isinstance(gpus, dict) and "enabled" in gpus)

    def with_dra_in_cluster_policy(self) -> "Cluster":
        """For an OpenShift whose ClusterPolicy turns out to have `spec.draDriver`."""
        cluster = self.model_copy()
        cluster._has_dra_in_cluster_policy = True
        return cluster

    @property
    def stated_mig_strategy(self) -> str | None:
        """From `mig_strategy`, or else from the chart's own value for it."""
        section = self.operator.values.get("mig")
        in_values = section.get("strategy") if isinstance(section, dict) else None
        return self.mig_strategy or in_values

    @property
    def strategy_for_mig_layouts(self) -> str | None:
        """The MIG strategy once a node has a layout. None where the live policy alone decides."""
        if self.uses_dra:
            return None
        if self.platform == "openshift":
            return self.stated_mig_strategy
        return self.stated_mig_strategy or "mixed"

    @property
    def namespace(self) -> str:
        usual = "nvidia-gpu-operator" if self.platform == "openshift" else "gpu-operator"
        return self.operator.namespace or usual

    @property
    def cdi(self) -> bool:
        if self.operator.cdi is None:
            return self.platform != "mke"
        return self.operator.cdi

    @property
    def chart(self) -> tuple[int, ...]:
        """The version of the Operator's chart, in a form that can be compared."""
        return numbers(self.operator.version or "")
