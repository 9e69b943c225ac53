version: 1
extends: _vivante
description: NXP i.MX 8M Plus (Vivante GC7000UL)
device_tree: ["fsl,imx8mp"]
qemu_cpus: [cortex-a53]
