version: 1
extends: _tegra
description: NVIDIA Jetson Xavier
device_tree: ["nvidia,tegra194"]
# QEMU has no Carmel, which can do more than the first of these and less than the second.
qemu_cpus: [cortex-a57, cortex-a76]
