version: 1
extends: _videocore
description: Raspberry Pi 4 (VideoCore VI)
device_tree: ["brcm,bcm2711"]
qemu_cpus: [cortex-a72]
