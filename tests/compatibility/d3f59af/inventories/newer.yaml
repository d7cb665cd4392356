version: 99
nodes:
  gpu01: {driver: {version: "580"}}
