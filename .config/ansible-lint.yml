---
profile: production
offline: true
# With no list of mere warnings, a misspelt argument of a plugin fails the lint too.
warn_list: []
exclude_paths: [.config/collections, .venv, docs, inventories, provisioner, tests, benchmarks]
enable_list: [args]
