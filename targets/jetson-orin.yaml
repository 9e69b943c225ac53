version: 1
extends: _tegra
description: NVIDIA Jetson Orin
device_tree: ["nvidia,tegra234"]
# The smoke test's QEMU has no Cortex-A78AE.
qemu_cpus: [cortex-a76]
