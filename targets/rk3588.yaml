version: 1
extends: _mali
description: Rockchip RK3588 and RK3588S (Mali-G610)
device_tree: ["rockchip,rk3588", "rockchip,rk3588s"]
qemu_cpus: [cortex-a55, cortex-a76]
opencl_libraries: [libMaliOpenCL.so.1]
smoke_opencl: mali-g610
