# MKE behind a certificate authority of the site's own.
version: 1

defaults:
  driver: {owner: operator, version: "595.91.07"}

nodes:
  gpu01: {os: ubuntu-22.04}

cluster:
  platform: mke
  operator: {version: v26.7.1}
  mke:
    url: "https://mke.example.com"
    version: "3.9.7"
    username: admin
    password: {env: MKE_PASSWORD}
    ca_file: public.pem
