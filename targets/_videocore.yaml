# Raspberry Pi: Mesa's OpenGL ES. The CPU is reported to be faster for most models.
version: 1
arch: aarch64
backends: [gl]
kernel_drivers: [v3d]
smoke_opencl: none
