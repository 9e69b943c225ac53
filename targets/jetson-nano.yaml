version: 1
extends: _tegra
description: NVIDIA Jetson Nano, TX1 and TX2
device_tree: ["nvidia,tegra210", "nvidia,tegra186"]
qemu_cpus: [cortex-a57]
