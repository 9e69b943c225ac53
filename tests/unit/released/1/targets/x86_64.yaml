version: 1
description: Linux PCs, for desktops, fast tests and real-GPU checks
arch: x86_64
backends: [cl, gl]
