# What boards with an Arm Mali GPU share.
version: 1
arch: aarch64
backends: [cl, gl]
