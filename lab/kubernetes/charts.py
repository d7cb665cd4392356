"""Small charts that stand in for the GPU Operator's and the VRAM plugin's."""

from pathlib import Path

# Like the real chart, this passes the values' sections on to the policy, where the API server
# judges them against the real definition.
_OPERATOR = """\
{{- $own := list "nfd" "node-feature-discovery" "clusterPolicy" "gpuCluster" "extraObjects" }}
{{- $spec := deepCopy .Values }}
{{- range $own }}{{ $_ := unset $spec . }}{{ end }}
{{- $config := $spec.migManager.config | default dict }}
{{- if $config.create }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $config.name }}}
data: {{ toJson $config.data }}
---
{{- $_ := set $spec.migManager "config" (pick $config "name" "default") }}
{{- end }}
{{- if (.Values.gpuCluster | default dict).deployCR }}
apiVersion: nvidia.com/v1alpha1
kind: GPUCluster
metadata: {name: gpu-cluster}
spec: {{ toJson (pick $spec "draDriver" "dcgm" "dcgmExporter" "hostPaths" "daemonsets") }}
{{- else }}
{{- $_ := unset $spec "draDriver" }}
{{- $_ := set $spec.driver "useNvidiaDriverCRD" $spec.driver.nvidiaDriverCRD.enabled }}
{{- $_ := unset $spec.driver "nvidiaDriverCRD" }}
{{- $_ := set $spec "operator" (omit $spec.operator "repository" "imagePullSecrets") }}
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata: {name: cluster-policy}
spec: {{ toJson $spec }}
{{- end }}
"""
_SECTIONS = (
    *("daemonsets", "dcgm", "dcgmExporter", "devicePlugin", "draDriver", "gfd"),
    *("nodeStatusExporter", "operator", "toolkit", "migManager"),
)
_DEFAULTS = "driver: {nvidiaDriverCRD: {enabled: false}}\n" + "".join(
    f"{n}: {{}}\n" for n in _SECTIONS
)
_VRAM = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: vram-plugin}
data: {values: {{ toJson .Values | quote }}}
"""


def write(folder: Path, name: str, version: str) -> Path:
    """`name` is gpu-operator or vram-plugin."""
    chart, is_operator = folder / f"{name}-{version}", name == "gpu-operator"
    (chart / "templates").mkdir(parents=True, exist_ok=True)
    (chart / "Chart.yaml").write_text(f"apiVersion: v2\nname: {name}\nversion: {version}\n")
    (chart / "values.yaml").write_text(_DEFAULTS if is_operator else "{}\n")
    (chart / "templates/all.yaml").write_text(_OPERATOR if is_operator else _VRAM)
    return chart
