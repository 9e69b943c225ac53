version: 1
extends: _vivante
description: Coral Dev Board and other i.MX 8M (Vivante GC7000L)
device_tree: ["fsl,imx8mq", "google,imx8mq-phanbell"]
qemu_cpus: [cortex-a53]
