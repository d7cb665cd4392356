#!/bin/sh
# install.sh PORT IMAGE: makes a lab node a Kubernetes worker. The kubelet and its kubeconfig are
# beside this file, and the API server answers at PORT on the node's loopback address.
set -eu
here=/opt/worker

$here/pod_image.py $here/image.tar "$2" registry.example.com/pause:3.10
ln -s $here/runc.py /usr/local/sbin/runc

# A Node is not Ready without a pod network. Pods use the node's own, so no plugin is ever run.
mkdir -p /etc/cni/net.d
echo '{"cniVersion": "1.0.0", "name": "lab", "plugins": [{"type": "loopback"}]}' \
    > /etc/cni/net.d/lab.conflist

# Cgroups and sysctls belong to the machine that runs the lab, so neither daemon may write any.
cat > /etc/systemd/system/containerd.service.d/worker.conf <<END
[Service]
ProtectControlGroups=yes
END

# The kubelet insists on these values, and is shown plain files that hold them.
sysctls=""
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    name=${setting%=*}
    echo "${setting#*=}" | install -D /dev/stdin "$here/sysctls/$name"
    sysctls="$sysctls $here/sysctls/$name:/proc/sys/$name"
done

cat > $here/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: systemd
# With these, the kubelet sets no sysctl, cgroup or firewall rule.
protectKernelDefaults: true
cgroupsPerQOS: false
enforceNodeAllocatable: []
makeIPTablesUtilChains: false
# The swap, the disk and the memory that it sees are not the node's own.
failSwapOn: false
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: "0%"}
enableServer: false
nodeStatusUpdateFrequency: 1s
nodeStatusReportFrequency: 5m
END

cat > /etc/systemd/system/kubelet.service <<END
[Unit]
After=containerd.service

[Service]
ProtectControlGroups=yes
ProtectKernelTunables=yes
BindReadOnlyPaths=$sysctls
# It insists on reading the kernel's log, and is given an empty one.
ExecStartPre=ln -sf /dev/null /dev/kmsg
# A lab node's containerd loses its images at each boot.
ExecStartPre=ctr --namespace k8s.io image import $here/image.tar
ExecStartPre=bash -c 'until : > /dev/tcp/127.0.0.1/$1; do sleep 0.2; done 2> /dev/null'
ExecStart=$here/kubelet --config $here/kubelet.yaml --kubeconfig $here/kubeconfig

[Install]
WantedBy=multi-user.target
END

# A shutdown stops the kubelet first, as it does where the plugin is a pod. Otherwise the kubelet
# could use its last second to report that the node has no GPUs.
cat > /etc/systemd/system/device-plugin.service <<END
[Unit]
Before=kubelet.service
StartLimitIntervalSec=0

[Service]
ExecStart=$here/device_plugin.py
Restart=always
RestartSec=1

[Install]
WantedBy=multi-user.target
END

systemctl daemon-reload
systemctl restart containerd
systemctl enable --now kubelet device-plugin
