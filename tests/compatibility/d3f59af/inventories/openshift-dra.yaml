# NVIDIA's guide to DRA on OpenShift. The Operator must be installed already, and only its
# ClusterPolicy is managed. OpenShift's nodes are not reached over SSH, so none need be listed.
version: 1

cluster:
  platform: openshift
  allocation: dra         # turns the device plugin off
  compute_domains: true   # works with either allocation
  operator: {version: v26.7.1}
