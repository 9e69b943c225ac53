# Arm Mali: OpenCL where the vendor's libmali is installed, and OpenGL ES with Mesa.
version: 1
arch: aarch64
backends: [cl, gl]
kernel_drivers: [mali, panfrost, panthor]
