# model/explanations.py describes the fields. After a change, run `make generate`.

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
    Run `provisioner cluster apply`, with `--allow restart` if the change restarts pods that GPU work
    needs. Where GitOps deploys the Operator, give it the files of `provisioner cluster render`.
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
    change it. Where GitOps deploys it, give that the files of `provisioner cluster render`.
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
    Wait for Helm to end. If it was interrupted, run `helm rollback RELEASE -n NAMESPACE`, or `helm
    uninstall` after a first install. Then run `provisioner cluster apply --allow restart`.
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
    The registry has no driver image for this version and operating system, or no version is known.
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
  fix: restart
  cause: >-
    One ClusterPolicy would serve nodes of several operating systems, and its driver image fits only
    one.
  evidence: >-
    `kubectl get nodes -o wide` shows each node's system.
  meanwhile: >-
    On the nodes of the other systems, the driver pod cannot build its module.
  cure: >-
    Run `provisioner cluster apply --allow restart`, which moves the nodes to an NVIDIADriver. With
    GitOps, see docs/operator-drivers.md.
  prevention: >-
    Use NVIDIADrivers from the start where GPU nodes may have different systems.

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
  traits: [transient]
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
  traits: [transient]
  cause: >-
    The Operator's policy or one of its drivers is not ready, or the Operator has found no GPU node.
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
  traits: [transient]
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
    Compare `helm get manifest RELEASE -n NAMESPACE` with `kubectl get
    clusterpolicy,gpucluster,nvidiadriver -o yaml --show-managed-fields`.
  meanwhile: >-
    The Operator follows the edited policy. An upgrade of the release waits, unless fields were only
    added.
  cure: >-
    Run `provisioner cluster apply --policy-edits keep` to put the fields into the release's values,
    or `provisioner cluster apply --policy-edits overwrite --allow restart` to change them back.
  prevention: >-
    Put the site's own values under `cluster.operator.values`.

cluster.operator:
  impact: at_risk
  fix: by hand
  cause: >-
    The Operator itself does not run, so the state of its policy proves nothing.
  evidence: >-
    Run `kubectl describe deployment gpu-operator -n NAMESPACE`.
  meanwhile: >-
    Pods that run go on. No new node gets a driver, and no change is rolled out.
  cure: >-
    If the Deployment is gone, run `provisioner cluster apply --allow restart`. If someone has scaled
    it to 0, scale it up when they are done. Otherwise see why its pod does not start.
  prevention: >-
    Run `provisioner cluster check` on a schedule.

cluster.driver_upgrade:
  impact: drift
  fix: wait
  traits: [transient]
  cause: >-
    The Operator has not finished upgrading the driver on some nodes, or that upgrade is held back
    until it is their NVIDIADriver's turn.
  evidence: >-
    Run `kubectl get nodes -L nvidia.com/gpu-driver-upgrade-state`. The Operator starts no further
    node while as many as the budget are cordoned or not Ready.
  meanwhile: >-
    The Operator uses the budget, so other changes that disrupt nodes wait.
  cure: >-
    Wait for the Operator, and mend any node whose upgrade has failed. Then run `provisioner cluster
    apply --allow restart` again.
  prevention: >-
    Raise `rollout.max_unavailable` to upgrade more nodes at once.

cluster.order:
  impact: drift
  fix: wait
  cause: >-
    A change waits for another one, or for a decision, that must come before it.
  evidence: >-
    The summary says what it waits for, and `provisioner cluster plan` shows the other changes.
  meanwhile: >-
    The cluster and the node go on as they are.
  cure: >-
    See to the other findings, or do what the summary says. Then run `provisioner cluster apply
    --allow restart` again.
  prevention: >-
    Read `provisioner cluster plan` before you apply.

cluster.unlisted_node:
  impact: at_risk
  fix: by hand
  cause: >-
    A GPU node that the inventory does not have depends on a driver that is no longer wanted, or
    gets none from the inventory's NVIDIADrivers.
  evidence: >-
    Run `kubectl get nodes -l nvidia.com/gpu.present=true -L provisioner/driver`.
  meanwhile: >-
    A node that has a driver keeps it, and whatever would take it away waits.
  cure: >-
    Add the node to the inventory, with `kubernetes.exclude` if it is to have no driver, and with
    `managed: false` if it is not to be reached over SSH. Then run `provisioner cluster apply --allow
    restart`.
  prevention: >-
    Exclude a node, or delete its Node, before you take it out of the inventory.

cluster.toolkit_runtime:
  impact: at_risk
  fix: by hand
  cause: >-
    A node runs k0s, k3s or RKE2, and the Operator's toolkit is not told where its containerd is.
  evidence: >-
    `kubectl get nodes` shows the distribution in each node's version.
  meanwhile: >-
    The toolkit configures a containerd that the kubelet does not use, and GPU pods may not start.
  cure: >-
    Set `runtime.kind`, then run `provisioner cluster apply --allow restart`.
  prevention: >-
    State `runtime.kind` wherever the Operator owns the toolkit.

cluster.device_class:
  impact: down
  fix: by hand
  traits: [transient]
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
  traits: [transient]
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

node.absent:
  impact: down
  fix: by hand
  cause: >-
    The cluster has no Node of this name.
  evidence: >-
    Compare `kubectl get nodes` with the node's name in the inventory.
  meanwhile: >-
    Unless it has joined under another name, the cluster cannot use its GPUs.
  cure: >-
    Join the node, or set its `kubernetes.node_name`. Then run `provisioner cluster apply`.
  prevention: >-
    Name nodes in the inventory as Kubernetes names them.

node.under_slurm:
  impact: drift
  fix: by hand
  cause: >-
    The node has `slurm` and is a Node of the cluster, and the inventory does not say whether its
    GPUs are for the cluster too.
  evidence: >-
    Run `provisioner validate --show NODE` to see where it gets `slurm` from.
  meanwhile: >-
    Its Node is left as it is, so that a `slurm` under `defaults` does not take the Operator off it.
  cure: >-
    Set its `kubernetes.exclude` to `false` or `true`, or give it `slurm: false`. Then run
    `provisioner cluster apply`.
  prevention: >-
    In a mixed fleet, set `slurm` on a group.

node.not_ready:
  impact: down
  fix: by hand
  traits: [gpu_gone]
  cause: >-
    The Node is not Ready.
  evidence: >-
    Run `kubectl describe node NODE`, and read the kubelet's journal on the node.
  meanwhile: >-
    No pod is scheduled there, and those that run there are evicted after a while.
  cure: >-
    Run `provisioner check --limit NODE` for a cause on the host, remove it, and restart the
    kubelet.
  prevention: >-
    Run `provisioner remediate` from a timer (`provisioner schedule`), so that it is seen early.

node.labels:
  impact: drift
  fix: safe
  cause: >-
    The Node's labels do not exclude it, include it or select its driver as the inventory says.
  evidence: >-
    Run `kubectl get node NODE --show-labels` and `provisioner cluster plan`.
  meanwhile: >-
    The Operator treats the node by its present labels.
  cure: >-
    Run `provisioner cluster apply`. It needs `--allow restart` if the change takes GPUs from pods.
  prevention: >-
    Change those labels only through the inventory.

node.driver:
  impact: drift
  fix: restart
  cause: >-
    The node has no ready pod of the Operator's driver, has one that is out of date, or its upgrade has
    failed.
  evidence: >-
    Run `kubectl get pods -n NAMESPACE -l app.kubernetes.io/component=nvidia-driver -o wide`, and
    read the log of the node's pod.
  meanwhile: >-
    An old pod goes on serving the GPUs. Without a working one, the node has none.
  cure: >-
    For an old pod, run `provisioner cluster apply --allow restart` while the node is idle. After a
    failed upgrade, mend the cause or go back to the last `driver.version`, and do the same.
  prevention: >-
    Try a new driver on one node first.

node.taints:
  impact: drift
  fix: safe
  cause: >-
    The Node has taints. This is a warning for those that `kubernetes.remove_taints` does not remove.
  evidence: >-
    Read Taints in `kubectl describe node NODE`.
  meanwhile: >-
    Pods without a matching toleration are not scheduled there.
  cure: >-
    Give the pods a toleration, or list the taints' keys in `kubernetes.remove_taints` and run
    `provisioner cluster apply`. Leave a controller's taint to that controller.
  prevention: >-
    Join GPU nodes without taints that their workloads do not tolerate.

node.mig:
  impact: at_risk
  fix: restart
  cause: >-
    The node's MIG layout is not the wanted one, has failed, cannot work, or is still being applied.
  evidence: >-
    Read the label `nvidia.com/mig.config.state`, and run `kubectl logs -n NAMESPACE -l
    app=nvidia-mig-manager`.
  meanwhile: >-
    Pods that ask for the wanted layout's instances stay Pending.
  cure: >-
    Run `provisioner cluster apply --allow restart` while no pod uses the node's GPUs. Where applying
    the layout cannot help, there is no fix, and the summary says what to do.
  prevention: >-
    Change layouts only through `kubernetes.mig_layout`.

cluster.mig_strategy_change:
  impact: drift
  fix: by hand
  cause: >-
    The inventory's MIG strategy would stop a Node's device plugin, or rename its instances. The
    second is a warning.
  evidence: >-
    Compare `spec.mig.strategy` of the ClusterPolicy with the Nodes' label `nvidia.com/mig.config`.
  meanwhile: >-
    GPU work goes on. While a plugin would stop, `cluster apply` changes nothing.
  cure: >-
    Keep the present strategy with `cluster.mig_strategy`. To change it, first give the Node a layout
    that works under both, and run `provisioner cluster apply --allow restart`.
  prevention: >-
    Set `cluster.mig_strategy` before you adopt a cluster that has MIG nodes.

node.runtime_handler:
  impact: down
  fix: by hand
  cause: >-
    The node's runtime reports no `nvidia` handler to Kubernetes.
  evidence: >-
    Run `kubectl get node NODE -o jsonpath='{.status.runtimeHandlers}'`.
  meanwhile: >-
    Pods of the `nvidia` runtime class do not start there, and the Operator's own are among them.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Run `provisioner apply` on a node before it joins.

node.orchestrator:
  impact: down
  fix: by hand
  cause: >-
    MKE runs only Swarm's workloads on the node.
  evidence: >-
    Read the `com.docker.ucp.orchestrator` labels in `kubectl describe node NODE`.
  meanwhile: >-
    No Kubernetes pod is scheduled there.
  cure: >-
    Run `docker node update --label-add com.docker.ucp.orchestrator.kubernetes=true NODE` against
    MKE.
  prevention: >-
    Make Kubernetes MKE's default orchestrator for new nodes.

node.gpus:
  impact: down
  fix: by hand
  traits: [transient, gpu_gone]
  cause: >-
    The Node advertises no GPU, or other GPUs or MIG instances than it should. With time slicing, each
    replica counts.
  evidence: >-
    Read Allocatable in `kubectl describe node NODE`, and the log of the device plugin's pod there.
  meanwhile: >-
    Pods that need the missing GPUs stay Pending.
  cure: >-
    Run `provisioner check --limit NODE` for a cause on the host. Once it is gone, restart the
    plugin with `kubectl delete pod POD -n NAMESPACE`.
  prevention: >-
    Keep `gpus.count` and `runtime.kubelet_root` true to the node.

node.gpus_uncounted:
  impact: drift
  fix: none
  cause: >-
    The node's MIG layout has no instances or is not known, so its GPUs cannot be counted. This is a
    warning.
  evidence: >-
    Read the label `nvidia.com/mig.config` and Allocatable in `kubectl describe node NODE`.
  meanwhile: >-
    GPU work is not affected, but `cluster check` may miss a lost GPU.
  cure: >-
    Give the node a layout from `cluster.mig_layouts` that has instances and no `device-filter`, and
    run `provisioner cluster apply --allow restart`.
  prevention: >-
    Change layouts only through `kubernetes.mig_layout`.

node.vram:
  impact: down
  fix: by hand
  traits: [transient]
  cause: >-
    The VRAM plugin shares nothing of one of the node's GPUs.
  evidence: >-
    Look for `kamiwaza.ai/vram-gb-gpu-N` in `kubectl describe node NODE`, and read the log of the
    plugin's pod there.
  meanwhile: >-
    Pods that ask for a share of that GPU stay Pending.
  cure: >-
    Give the plugin that GPU, the kubelet root `/var/lib/kubelet` and a way to the API server. Then
    restart it with `kubectl delete pod POD -n NAMESPACE`.
  prevention: >-
    List only GPUs that every node has in `cluster.vram_plugin.gpu_indices`.

node.resource_slice:
  impact: down
  fix: by hand
  traits: [transient, gpu_gone]
  cause: >-
    The node's ResourceSlices list no usable GPU, another number than `gpus.count`, or the wrong MIG
    instances.
  evidence: >-
    Run `kubectl get resourceslices --field-selector spec.nodeName=NODE`, and read the log of the
    DRA driver's kubelet plugin there.
  meanwhile: >-
    Claims for the missing GPUs are not allocated, and their pods stay Pending.
  cure: >-
    Run `provisioner check --limit NODE` for a cause on the host. Once it is gone, restart the
    plugin with `kubectl delete pod POD -n NAMESPACE`.
  prevention: >-
    Keep `gpus.count` and `runtime.kubelet_root` true to the node.

node.partitions:
  impact: down
  fix: by hand
  traits: [transient]
  cause: >-
    The node's VFIO devices lack Fabric Manager's partitions.
  evidence: >-
    Read the devices' attributes in `kubectl get resourceslices -o yaml`, and run `systemctl status
    nvidia-fabricmanager` on the node.
  meanwhile: >-
    Virtual machines that claim a partition are not scheduled there.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart` so that Fabric Manager listens on its
    socket, then restart the DRA driver's kubelet plugin with `kubectl delete pod POD -n NAMESPACE`.
  prevention: >-
    Set up partitioned mode on the host before installing the DRA driver.

node.smoke:
  impact: down
  fix: by hand
  cause: >-
    A test pod failed or did not run. It is a warning where no test is safe or possible.
  evidence: >-
    The summary quotes the pod's output, or the reason that it did not start.
  meanwhile: >-
    Users' pods of the same kind meet the same fault.
  cure: >-
    Remove the cause that the summary gives, then run `provisioner cluster check --smoke --limit
    NODE`.
  prevention: >-
    Run the smoke test after every change to the driver, the toolkit or the Operator.

mke.config:
  impact: at_risk
  fix: safe
  cause: >-
    MKE's configuration does not allow what the Operator's pods need.
  evidence: >-
    `provisioner cluster plan` shows the settings that differ.
  meanwhile: >-
    MKE refuses those pods whenever they are created anew.
  cure: >-
    Run `provisioner cluster apply`. It needs `--allow restart` if MKE's own device plugin serves
    pods.
  prevention: >-
    Start from MKE's present configuration whenever you upload one.

mke.grant:
  impact: drift
  fix: safe
  cause: >-
    The tool has not yet granted service accounts the right to schedule on every node.
  evidence: >-
    Read the grants of the Scheduler role in MKE's web interface.
  meanwhile: >-
    Unless someone else has granted it, the Operator's validator cannot start its pod on some nodes.
  cure: >-
    Run `provisioner cluster apply`.
  prevention: >-
    Keep the ConfigMap in which the tool records its work on the cluster.

mke.widens:
  impact: drift
  fix: none
  cause: >-
    MKE has one list of privileges for all listed accounts, so other accounts gain what the Operator
    needs. This is a warning.
  evidence: >-
    The summary names the accounts, which are under `priv_attributes_*` in MKE's configuration.
  meanwhile: >-
    GPU work is not affected.
  cure: >-
    Take the accounts that should not gain them out of MKE's lists before you run `provisioner
    cluster apply`.
  prevention: >-
    Keep those lists as short as you can.

mke.unmanaged:
  impact: drift
  fix: none
  cause: >-
    MKE's settings are not checked, because `cluster.mke.url` is not given. This is a warning.
  evidence: >-
    Read `priv_attributes_*` in MKE's configuration file, and the grants in its web interface.
  meanwhile: >-
    If MKE does not allow the Operator's pods, they are refused, and `cluster.pod` says so.
  cure: >-
    Give `cluster.mke.url` and its credentials, or make the changes that `provisioner cluster render
    -o DIR` writes.
  prevention: >-
    Keep MKE's address in the inventory.
