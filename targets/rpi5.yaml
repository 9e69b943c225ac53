version: 1
extends: _videocore
description: Raspberry Pi 5 (VideoCore VII)
device_tree: ["brcm,bcm2712"]
qemu_cpus: [cortex-a76]
