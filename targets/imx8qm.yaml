version: 1
extends: _vivante
description: NXP i.MX 8QuadMax (Vivante GC7000XSVX)
device_tree: ["fsl,imx8qm"]
qemu_cpus: [cortex-a53, cortex-a72]
