# NVIDIA Jetson: its driver has OpenGL ES and no OpenCL.
version: 1
arch: aarch64
backends: [gl]
kernel_drivers: [gk20a]
smoke_opencl: none
