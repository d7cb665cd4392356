# Nothing but what is required, so that every default shows.
defaults:
  driver: {version: "580"}
nodes: [gpu01, {name: gpu02, address: 192.0.2.2}]
cluster:
  operator: {version: v26.7.1}
