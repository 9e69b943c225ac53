version: 1
extends: _mali
description: Rockchip RK3566 and RK3568 (Mali-G52)
device_tree: ["rockchip,rk3566", "rockchip,rk3568"]
qemu_cpus: [cortex-a55]
opencl_libraries: [libMaliOpenCL.so.1]
smoke_opencl: mali-g52
