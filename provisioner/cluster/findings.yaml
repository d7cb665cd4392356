# The fields are described in __init__.py. After a change, run `make docs`.

cluster.object:
  impact: drift
  fix: safe
  cause: >-
    A manifest is absent, differs from the inventory, or is left over from an earlier one.
  evidence: >-
    `provisioner cluster plan` shows the difference.
  meanwhile: >-
    The cluster goes on with the objects that it has.
  cure: >-
    Run `provisioner cluster apply`. A change to a policy, a driver or a RuntimeClass needs `--allow
    restart`.
  prevention: >-
    Change these objects through the inventory, not with `kubectl edit`.

cluster.release:
  impact: drift
  fix: restart
  cause: >-
    A Helm release is absent, differs from the inventory, or has failed.
  evidence: >-
    Run `helm list -A --all` and `provisioner cluster plan`.
  meanwhile: >-
    An installed release goes on with its old values. Without the Operator's release, nothing
    advertises the GPUs unless another device plugin does.
  cure: >-
    Run `provisioner cluster apply` to install it, or `provisioner cluster apply --allow restart` to
    change it.
  prevention: >-
    Put the site's own values under `cluster.operator.values`, rather than running `helm upgrade`.

cluster.release_busy:
  impact: at_risk
  fix: wait
  cause: >-
    Helm is at work on the release, or was interrupted.
  evidence: >-
    `helm history RELEASE -n NAMESPACE` shows a revision that is pending.
  meanwhile: >-
    The release may be half upgraded, and `cluster apply` changes nothing.
  cure: >-
    Wait for Helm to end. If it was interrupted, run `helm rollback RELEASE -n NAMESPACE`, then
    `provisioner cluster apply --allow restart`.
  prevention: >-
    Let one person or job change the release at a time.

cluster.other_release:
  impact: drift
  fix: stops
  cause: >-
    The chart is already installed under another name or in another namespace, and Helm cannot move
    a release.
  evidence: >-
    `helm list -A` shows where it is.
  meanwhile: >-
    That release goes on as it is, and `cluster apply` changes nothing.
  cure: >-
    Name it in the inventory, with `cluster.operator.release` and the namespace, then run
    `provisioner cluster plan`.
  prevention: >-
    Look at `helm list -A` before writing the inventory of an existing cluster.

cluster.chart_version:
  impact: drift
  fix: none
  cause: >-
    A local chart is not of the version that the inventory states. This is a warning.
  evidence: >-
    `helm show chart FILE` gives its version.
  meanwhile: >-
    The values are written for the stated version, and the chart may ignore some of them.
  cure: >-
    Correct the version or replace the file, then run `provisioner cluster plan`.
  prevention: >-
    Keep the version in the chart's file name.

cluster.version:
  impact: drift
  fix: stops
  cause: >-
    The cluster is not the version that `cluster.version` states, or is too old for DRA.
  evidence: >-
    Run `kubectl version` and `kubectl config current-context`.
  meanwhile: >-
    The cluster goes on as it is, and `cluster apply` changes nothing.
  cure: >-
    Check that this is the right cluster. Correct `cluster.version` or upgrade Kubernetes, then run
    `provisioner cluster plan`.
  prevention: >-
    Change `cluster.version` as part of each Kubernetes upgrade.

cluster.no_operator:
  impact: down
  fix: stops
  cause: >-
    The GPU Operator is not installed on this OpenShift cluster.
  evidence: >-
    `oc get crd clusterpolicies.nvidia.com` finds nothing.
  meanwhile: >-
    Nothing advertises the GPUs, so GPU pods stay Pending.
  cure: >-
    Install the NVIDIA GPU Operator from OpenShift's catalog, then run `provisioner cluster apply`.
  prevention: >-
    Make the Operator's subscription part of the cluster's installation.

cluster.no_dra:
  impact: drift
  fix: stops
  cause: >-
    The inventory asks for DRA, and the cluster or the Operator's CRD does not have it.
  evidence: >-
    Run `kubectl api-resources --api-group=resource.k8s.io` and `kubectl explain
    clusterpolicy.spec.draDriver`.
  meanwhile: >-
    GPUs are served as they were before, and pods that claim one through DRA do not start.
  cure: >-
    Upgrade Kubernetes or the Operator, or use the device plugin instead. Then run `provisioner
    cluster apply --allow restart`.
  prevention: >-
    Upgrade both before asking for DRA in the inventory.

cluster.policy_conflict:
  impact: drift
  fix: stops
  cause: >-
    The cluster's policy is of the other kind, or would combine DRA with something that excludes it.
  evidence: >-
    Run `kubectl get clusterpolicy,gpucluster`.
  meanwhile: >-
    The present policy stays in force, and `cluster apply` changes nothing.
  cure: >-
    Turn off the part that the summary names. To change the kind, run `helm uninstall RELEASE -n
    NAMESPACE` while no GPU pod is needed, then `provisioner cluster apply`.
  prevention: >-
    Choose between the device plugin and DRA before the first installation.

cluster.driver_image:
  impact: at_risk
  fix: stops
  cause: >-
    The registry has no driver image for this version and operating system.
  evidence: >-
    The summary names the image. `docker manifest inspect IMAGE` asks the registry for it.
  meanwhile: >-
    Drivers that run go on, and a driver pod that needs this image cannot pull it.
  cure: >-
    Set `driver.version` to one that the registry has, or add the image to the mirror. Then run
    `provisioner cluster apply --allow restart`.
  prevention: >-
    Run `provisioner cluster plan` before upgrading the nodes' operating system.

cluster.mixed_os:
  impact: at_risk
  fix: by hand
  cause: >-
    One ClusterPolicy would serve nodes of several operating systems, and its driver image fits only
    one.
  evidence: >-
    `kubectl get nodes -o wide` shows each node's system.
  meanwhile: >-
    On the nodes of the other systems, the driver pod cannot build its module.
  cure: >-
    Give each node its `os` in the inventory, then run `provisioner cluster apply --allow restart`.
  prevention: >-
    State `os` for every group of a cluster.

cluster.pull_secret:
  impact: at_risk
  fix: by hand
  cause: >-
    A pull Secret that the inventory names is not in the Operator's namespace.
  evidence: >-
    Run `kubectl get secrets -n NAMESPACE`.
  meanwhile: >-
    Pods that run go on, and those that must pull a private image end in `ImagePullBackOff`.
  cure: >-
    Run `kubectl create secret docker-registry NAME -n NAMESPACE` with the registry's address and
    credentials.
  prevention: >-
    Create the Secret together with the namespace.

cluster.runtime_class:
  impact: down
  fix: by hand
  cause: >-
    Edera's RuntimeClass does not exist, or on MKE the Operator's pods ask for one that cri-dockerd
    refuses.
  evidence: >-
    Run `kubectl get runtimeclass`, and read `runtimeClassName` in `kubectl get daemonsets -n
    NAMESPACE -o yaml`.
  meanwhile: >-
    Pods that name that RuntimeClass do not start.
  cure: >-
    For Edera, install its runtime. For MKE, take any override of the runtime class out of
    `cluster.operator.values`, and run `provisioner cluster apply --allow restart`.
  prevention: >-
    Install the sandbox's runtime before the Operator, and leave the runtime class to the tool.

cluster.kubevirt:
  impact: down
  fix: by hand
  cause: >-
    KubeVirt is absent, too old for DRA, not available, or has a feature gate that stops virtual
    machines.
  evidence: >-
    Run `kubectl get kubevirt -A -o yaml`.
  meanwhile: >-
    Virtual machines that claim a GPU do not start.
  cure: >-
    Install, upgrade or configure KubeVirt as the summary says, then run `provisioner cluster
    apply`.
  prevention: >-
    Run `provisioner cluster check` after each upgrade of KubeVirt or Kubernetes.

cluster.environment:
  impact: drift
  fix: wait
  cause: >-
    The Operator's toolkit cannot refuse requests by environment yet, because GPUs still reach pods
    that way.
  evidence: >-
    The summary names the device plugin or the pods that must change first.
  meanwhile: >-
    Jobs run, but any container can take every GPU by setting `NVIDIA_VISIBLE_DEVICES`.
  cure: >-
    Redeploy the pods that the summary names, then run `provisioner cluster apply --allow restart`
    again.
  prevention: >-
    Set `toolkit.refuse_env_requests` before the cluster has GPU workloads.

cluster.plugin_strategy:
  impact: at_risk
  fix: restart
  cause: >-
    The device plugin passes GPUs by environment, which the nodes are to refuse.
  evidence: >-
    Read `DEVICE_LIST_STRATEGY` in `kubectl get daemonset nvidia-device-plugin-daemonset -n
    NAMESPACE -o yaml`.
  meanwhile: >-
    On a node that already refuses such requests, pods start without their GPUs.
  cure: >-
    Run `provisioner cluster apply --allow restart`, after taking any override of that variable out
    of `cluster.operator.values`.
  prevention: >-
    Run `cluster apply` before `apply` when you turn `toolkit.refuse_env_requests` on.

cluster.policy:
  impact: at_risk
  fix: by hand
  cause: >-
    The Operator's policy, or one of its drivers, is not ready.
  evidence: >-
    Run `kubectl describe clusterpolicy,nvidiadriver`, or `kubectl describe gpucluster` with DRA.
  meanwhile: >-
    Nodes whose own pods are ready serve their GPUs. The others have findings of their own.
  cure: >-
    Remove the cause that the summary or a `cluster.pod` finding gives, then run `provisioner
    cluster check`.
  prevention: >-
    Run `provisioner check` on new nodes before they join.

cluster.pod:
  impact: at_risk
  fix: by hand
  cause: >-
    One of the Operator's pods is not ready, or cannot be created. The summary gives the cause if it
    is a known one.
  evidence: >-
    Run `kubectl describe pod POD -n NAMESPACE` and `kubectl logs POD -n NAMESPACE
    --all-containers`.
  meanwhile: >-
    Without its driver, toolkit or plugin, a node takes no new GPU pods. Without an exporter, only
    metrics are lost.
  cure: >-
    Remove the cause, then run `kubectl delete pod POD -n NAMESPACE` so that it starts again at
    once.
  prevention: >-
    Run `provisioner check` on new nodes before they join.

cluster.policy_edited:
  impact: drift
  fix: by hand
  cause: >-
    Someone has changed the Operator's policy directly, where Helm does not notice.
  evidence: >-
    Compare `helm get values RELEASE -n NAMESPACE` with `kubectl get clusterpolicy -o yaml`.
  meanwhile: >-
    The Operator follows the edited policy, not the inventory.
  cure: >-
    Change the named fields back with `kubectl edit clusterpolicy`, or `kubectl edit gpucluster`
    with DRA.
  prevention: >-
    Put the site's own values under `cluster.operator.values`.

cluster.device_class:
  impact: down
  fix: by hand
  cause: >-
    A DeviceClass that the DRA driver should have made does not exist.
  evidence: >-
    Run `kubectl get deviceclasses`, and `kubectl get pods -n NAMESPACE` for the DRA driver's pods.
  meanwhile: >-
    Pods whose claims name that class stay Pending.
  cure: >-
    Remove the cause that the Operator's log gives, then run `provisioner cluster apply --allow
    restart`.
  prevention: >-
    Leave the DRA driver's feature gates to the tool.

cluster.role_binding:
  impact: at_risk
  fix: by hand
  cause: >-
    The Operator has not made a ClusterRoleBinding that its DRA pods need on OpenShift.
  evidence: >-
    Run `oc get clusterrolebinding NAME`, and `oc logs deployment/gpu-operator -n NAMESPACE`.
  meanwhile: >-
    OpenShift's security constraints refuse any new DRA pod that needs the binding.
  cure: >-
    Remove the cause that the log gives, then run `oc rollout restart deployment/gpu-operator -n
    NAMESPACE`. Do not add the binding by hand.
  prevention: >-
    Keep cleaning jobs away from the Operator's bindings.

cluster.workload:
  impact: drift
  fix: none
  cause: >-
    Someone's GPU pod is Pending, for a cause that the summary gives. This is a warning.
  evidence: >-
    Run `kubectl describe pod POD -n NAMESPACE`.
  meanwhile: >-
    That pod does not start.
  cure: >-
    Correct the pod's request or the cause in the summary, then create it again with `kubectl apply
    -f FILE`.
  prevention: >-
    Give users a pod that works on this cluster to start from.
