---
# The file system to mount at /scratch, as mount(8) would be told of it.
scratch_source: LABEL=scratch
scratch_type: xfs
scratch_options: noatime
