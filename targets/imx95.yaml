version: 1
extends: _mali
description: NXP i.MX 95 (Mali-G310)
device_tree: ["fsl,imx95"]
qemu_cpus: [cortex-a55]
opencl_libraries: [libmali.so]
