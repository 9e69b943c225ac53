# Vivante, with the vendor's driver. Mesa's etnaviv lacks the OpenGL ES 3.1 that the delegate needs.
version: 1
arch: aarch64
backends: [cl, gl]
kernel_drivers: [galcore]
opencl_libraries: [libVivanteOpenCL.so]
smoke_opencl: vivante
