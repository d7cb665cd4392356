nodes:
  gpu01: {driver: {verison: "580"}}
