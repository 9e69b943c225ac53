version: 1
extends: _mali
description: Amlogic S922X and A311D (Mali-G52)
device_tree: ["amlogic,g12b", "amlogic,s922x", "amlogic,a311d"]
# QEMU has no Cortex-A73.
qemu_cpus: [cortex-a53]
# Ahead of the A311D's NPU kit, which may bring an OpenCL library of its own.
opencl_libraries: [libMali.so]
smoke_opencl: mali-g52
