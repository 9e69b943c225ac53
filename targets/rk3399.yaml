version: 1
extends: _mali
description: Rockchip RK3399 (Mali-T860)
device_tree: ["rockchip,rk3399"]
qemu_cpus: [cortex-a53, cortex-a72]
opencl_libraries: [libMaliOpenCL.so.1]
smoke_opencl: mali-t860
