# The fields are described in __init__.py. After a change, run `make docs`.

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

node.not_ready:
  impact: down
  fix: by hand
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

node.taints:
  impact: drift
  fix: safe
  cause: >-
    The Node has taints. This is a warning unless `kubernetes.remove_taints` is on.
  evidence: >-
    Read Taints in `kubectl describe node NODE`.
  meanwhile: >-
    Pods without a matching toleration are not scheduled there.
  cure: >-
    Give the pods a toleration, or set `kubernetes.remove_taints: true` and run `provisioner cluster
    apply`.
  prevention: >-
    Join GPU nodes without taints that their workloads do not tolerate.

node.mig:
  impact: at_risk
  fix: restart
  cause: >-
    The node's MIG layout is not the wanted one, has failed, or is still being applied.
  evidence: >-
    Read the label `nvidia.com/mig.config.state`, and run `kubectl logs -n NAMESPACE -l
    app=nvidia-mig-manager`.
  meanwhile: >-
    Pods that ask for the wanted layout's instances stay Pending.
  cure: >-
    Run `provisioner cluster apply --allow restart` while no pod uses the node's GPUs.
  prevention: >-
    Change layouts only through `kubernetes.mig_layout`.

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
  cause: >-
    The Node advertises no GPU, or another number than it should have.
  evidence: >-
    Read Allocatable in `kubectl describe node NODE`, and the log of the device plugin's pod there.
  meanwhile: >-
    Pods that need the missing GPUs stay Pending.
  cure: >-
    Run `provisioner check --limit NODE` for a cause on the host. Once it is gone, restart the
    plugin with `kubectl delete pod POD -n NAMESPACE`.
  prevention: >-
    Keep `gpus.count` and `runtime.kubelet_root` true to the node.

node.vram:
  impact: down
  fix: by hand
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
  cause: >-
    The node's ResourceSlices list no GPU, or another number than `gpus.count`.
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
