# What is built, and from what. docs/configuration.md describes each key.
version: 1

recipes:
  default:
    tensorflow: 2.14.1
    revision: 3
    patches: [tensorflow]
    artifacts: [plugin, python, c_api, benchmark_model, testkit]

  # Upstream's delegate with only the two entry points: the baseline of tests and benchmarks.
  stock:
    extends: default
    patches: []
    delegate: upstream
    artifacts: [plugin, c_api, benchmark_model]

  asan:
    extends: default
    sanitizer: address
    artifacts: [plugin]

inputs:
  tensorflow:
    from: debian-source
    file: tensorflow_2.14.1+dfsg.orig.tar.xz
    sha256: 9dfff0627def4e999f66a80d0fb57fd0651d12d525dcd67d6c24f1e9bca72b93
    spdx: Apache-2.0
    suites: [sid, forky]
    strip: 1
    keep:
      - LICENSE
      - tensorflow/lite
      - tensorflow/tsl
      - tensorflow/core/public
      - tensorflow/core/util
      - third_party/eigen3
      - third_party/fft2d
    licenses: [LICENSE]
  abseil:
    from: debian-source
    file: abseil_20220623.1.orig.tar.gz
    sha256: abfe2897f3a30edaa74bc34365afe3c2a3cd012091a97dc7e008f7016adcd5fe
    spdx: Apache-2.0
    suites: [bookworm]
    strip: 1
    licenses: [LICENSE]
  cpuinfo:
    from: debian-source
    file: cpuinfo_0.0~git20250905.877328f.orig.tar.xz
    sha256: 557ca404a3836b9f335a3a06b65ff9fe9dbaaefab7fb5c0185f53d9f33615a10
    spdx: BSD-2-Clause
    suites: [sid, forky]
    strip: 1
    drop: [test]
    licenses: [LICENSE]
  eigen:
    from: debian-source
    file: eigen3_3.4.0.orig.tar.bz2
    sha256: b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626
    spdx: MPL-2.0 AND BSD-3-Clause AND Apache-2.0
    suites: [bookworm]
    strip: 1
    drop: [bench, blas, doc, test]
    licenses: [COPYING.MPL2, COPYING.BSD, COPYING.APACHE]
  farmhash:
    from: debian-source
    file: farmhash_0~git20190513.0d859a8.orig.tar.xz
    sha256: e2fc97337d22a598d1b35697c20a9a9c638abccff2793e2cab12d01eec5bc496
    spdx: MIT
    suites: [bookworm]
    strip: 1
    licenses: [COPYING]
  fft2d:
    from: debian-source
    file: oourafft_1.0.orig.tar.gz
    sha256: 5f4dabc2ae21e1f537425d58a49cdca1c49ea11db0d6271e2a4b27e9697548eb
    spdx: LicenseRef-Ooura
    suites: [sid, forky]
    strip: 1
    licenses: [readme2d.txt]
  flatbuffers:
    from: debian-source
    file: flatbuffers_23.5.26+dfsg.orig.tar.xz
    sha256: 0d309fd2c47bbbebd450e68d1419c336d53d1b8f5ce47e1f1f7f28f452fc6f3b
    spdx: Apache-2.0
    suites: [trixie]
    strip: 1
    drop: [tests]
    licenses: [LICENSE]
  fp16:
    from: debian-source
    file: fp16_0.0~git20200514.4dfe081.orig.tar.xz
    sha256: 7d7782b37b74136e0e12593a2a93ccbe7db831f4374cc408e44623d9b708b54e
    spdx: MIT
    suites: [bookworm]
    strip: 1
    licenses: [LICENSE]
  fxdiv:
    from: debian-source
    file: fxdiv_0.0~git20200417.b408327.orig.tar.xz
    sha256: 7953482badaf4cb34026c3487c257b8e4ab2df061c019bd6fabbbc12ad52c44b
    spdx: MIT
    suites: [bookworm]
    strip: 1
    licenses: [LICENSE]
  gemmlowp:
    from: debian-source
    file: gemmlowp_0.0~git20211220.e844ffd.orig.tar.xz
    sha256: b43ad962deaa41ba6727888a48ecf4dad181a70fcdd82505d9dbdcc8388a98e7
    spdx: Apache-2.0
    suites: [bookworm]
    strip: 1
    drop: [test]
    licenses: [LICENSE]
  neon-2-sse:
    from: debian-source
    file: neon-2-sse_0.0.0~git20220912.a15b489.orig.tar.xz
    sha256: 3cfdcb2c40793a3194f9497062f64575e99783dfe15c23451c248946145695ee
    spdx: BSD-3-Clause
    suites: [bookworm]
    strip: 1
    licenses: [LICENSE]
  pthreadpool:
    from: debian-source
    file: pthreadpool_0.0~git20240616.560c60d.orig.tar.xz
    sha256: 4cc3cbd933b28131d2a34edc54f76af9fb41bc490af5eae1a5bd3cd07ea90708
    spdx: BSD-2-Clause
    suites: [trixie]
    strip: 1
    licenses: [LICENSE]
  xnnpack:
    from: debian-source
    file: xnnpack_0.0~git20241108.4ea82e5.orig.tar.xz
    sha256: 90bde2caef0f880f627bab0dc805a86c4b8070cd98e3243db3046ab3f3be1a99
    spdx: BSD-3-Clause
    suites: [trixie]
    drop: [bench, test]
    licenses: [LICENSE]

  opencl-headers:
    from: debian-package
    file: opencl-c-headers_3.0~2024.10.24-2_all.deb
    sha256: ccff8d4172284039730f510ef7bf928c0c1ef976848d98c30b1cffbd8c45e3c2
    suites: [trixie]
    into: khronos
    keep: [usr/include]
  egl-headers:
    from: debian-package
    file: libegl-dev_1.7.0-1+b2_amd64.deb
    sha256: 97fcfff08a5de0a510066d55260a30fbd3ccbd87da6c2f317e6efe17566b9f5a
    suites: [trixie]
    into: khronos
    keep: [usr/include]
  gles-headers:
    from: debian-package
    file: libgles-dev_1.7.0-1+b2_amd64.deb
    sha256: 87af52464cb40d54e78ecf2046db019bf1ab19a8bed7511ab282be623d1216de
    suites: [trixie]
    into: khronos
    keep: [usr/include]
  khr-headers:
    from: debian-package
    file: libgl-dev_1.7.0-1+b2_amd64.deb
    sha256: 2c5044a44bc7cd7a196d554ca6ff78ae0358fbb98b7d2cce49176bdc6a816fe4
    suites: [trixie]
    into: khronos
    keep: [usr/include]
  vulkan-headers:
    from: debian-package
    file: libvulkan-dev_1.4.309.0-1_amd64.deb
    sha256: 8d329d465e16168afff58b1bd0dd6db46aac2cc3f56054a481b25a04e90b345a
    suites: [trixie]
    into: khronos
    keep: [usr/include]

  ruy-aarch64:
    from: debian-package
    file: libruy-dev_0.0.0~git20230215.21a85fe-2_arm64.deb
    sha256: d66edb92b182fbba4adc29d108c0a3d4c27849459b46d444d330b2b5b4d4170b
    spdx: Apache-2.0
    suites: [trixie]
    arch: aarch64
    into: ruy
    licenses: [usr/share/doc/libruy-dev/copyright]
  glibc-aarch64:
    from: conda
    file: sysroot_linux-aarch64-2.17-h68829e0_18.conda
    sha256: 1e478bfd87c296829e62f0cae37e591568c2dcfc90ee6228c285bb1c7130b915
    subdir: noarch
    arch: aarch64
    into: toolchain
    use: [compile, oldest]
    drop:
      - aarch64-conda-linux-gnu/sysroot/usr/lib64/locale
      - aarch64-conda-linux-gnu/sysroot/usr/share
  kernel-headers-aarch64:
    from: conda
    file: kernel-headers_linux-aarch64-4.18.0-h05a177a_18.conda
    sha256: 99731884b26d5801c931f6ed4e1d40f0d1b2efc60ab2d1d49e9b3a6508a390df
    subdir: noarch
    arch: aarch64
    into: toolchain
  libgcc-aarch64:
    from: conda
    file: libgcc-devel_linux-aarch64-14.3.0-h25ba3ff_118.conda
    sha256: 058fab0156cb13897f7e4a2fc9d63c922d3de09b6429390365f91b62f1dddb0e
    spdx: GPL-3.0-or-later WITH GCC-exception-3.1
    subdir: noarch
    arch: aarch64
    into: toolchain
    use: [compile, oldest]
  libstdcxx-aarch64:
    from: conda
    file: libstdcxx-devel_linux-aarch64-14.3.0-h57c8d61_118.conda
    sha256: 609585a02b05a2b0f2cabb18849328455cbce576f2e3eb8108f3ef7f4cb165a6
    spdx: GPL-3.0-or-later WITH GCC-exception-3.1
    subdir: noarch
    arch: aarch64
    into: toolchain
    use: [compile, oldest]
  # Headers for the compile, and the Python that the smoke test runs on glibc 2.17.
  python-aarch64:
    from: conda
    file: python-3.9.23-h0819846_0_cpython.conda
    sha256: e8b0944f7403855ea02c2f297b4684e1b60bcd576f987250c25bdf0cafcc3b47
    subdir: linux-aarch64
    arch: aarch64
    into: python
    use: [compile, oldest]
  libffi-aarch64:
    from: conda
    file: libffi-3.7.0-hdaad0be_1.conda
    sha256: b1879d78b622c5f4817fd6d77fe7ae3ab7b501542e3c2f4ac77198c54c62c189
    subdir: linux-aarch64
    arch: aarch64
    into: python
    use: [oldest]
  zlib-aarch64:
    from: conda
    file: libzlib-1.3.2-hdc9db2a_3.conda
    sha256: 76efa6cc9d7e6f5ee3bbca0939f64054af2bdfb3c3632531f8e633cf6c2ea41e
    subdir: linux-aarch64
    arch: aarch64
    into: python
    use: [oldest]
  numpy-aarch64:
    from: pypi
    file: numpy-2.0.2-cp39-cp39-manylinux_2_17_aarch64.manylinux2014_aarch64.whl
    sha256: 1e795a8be3ddbac43274f18588329c72939870a16cae810c2b73461c40718ab1
    arch: aarch64
    into: numpy
    use: [compile, oldest]
  smoke-numpy-aarch64:
    from: pypi
    file: numpy-2.2.6-cp313-cp313-manylinux_2_17_aarch64.manylinux2014_aarch64.whl
    sha256: f92729c95468a2f4f15e9bb94c432a9229d0d50de67304399627a943201baa2f
    arch: aarch64
    into: smoke-numpy
    use: [smoke]

  ruy-x86_64:
    from: debian-package
    file: libruy-dev_0.0.0~git20230215.21a85fe-2_amd64.deb
    sha256: 8ae5a08f2ae32d497dbd3dce143505da62e1d4ea667e9358cf7ddfd95868c6b8
    spdx: Apache-2.0
    suites: [trixie]
    arch: x86_64
    into: ruy
    licenses: [usr/share/doc/libruy-dev/copyright]
  glibc-x86_64:
    from: conda
    file: sysroot_linux-64-2.17-h0157908_18.conda
    sha256: 69ab5804bdd2e8e493d5709eebff382a72fab3e9af6adf93a237ccf8f7dbd624
    subdir: noarch
    arch: x86_64
    into: toolchain
    use: [compile, oldest]
    drop:
      - x86_64-conda-linux-gnu/sysroot/usr/lib64/locale
      - x86_64-conda-linux-gnu/sysroot/usr/share
  kernel-headers-x86_64:
    from: conda
    file: kernel-headers_linux-64-3.10.0-he073ed8_18.conda
    sha256: a922841ad80bd7b222502e65c07ecb67e4176c4fa5b03678a005f39fcc98be4b
    subdir: noarch
    arch: x86_64
    into: toolchain
  libgcc-x86_64:
    from: conda
    file: libgcc-devel_linux-64-14.3.0-hf649bbc_120.conda
    sha256: 9e2a3e7de26fc149707f9ff3988dc3e6a0b9534aea1bedcaa6ec9ba93dfdd013
    spdx: GPL-3.0-or-later WITH GCC-exception-3.1
    subdir: noarch
    arch: x86_64
    into: toolchain
    use: [compile, oldest]
  libstdcxx-x86_64:
    from: conda
    file: libstdcxx-devel_linux-64-14.3.0-h9f08a49_120.conda
    sha256: 5b7fd889a648c71d71a7cdda09107c0f189aa306f77c33cd66678a56cb225e53
    spdx: GPL-3.0-or-later WITH GCC-exception-3.1
    subdir: noarch
    arch: x86_64
    into: toolchain
    use: [compile, oldest]
  python-x86_64:
    from: conda
    file: python-3.9.23-hc30ae73_0_cpython.conda
    sha256: dcfc417424b21ffca70dddf7a86ef69270b3e8d2040c748b7356a615470d5298
    subdir: linux-64
    arch: x86_64
    into: python
    use: [compile, oldest]
  libffi-x86_64:
    from: conda
    file: libffi-3.7.0-h81df57d_1.conda
    sha256: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106
    subdir: linux-64
    arch: x86_64
    into: python
    use: [oldest]
  zlib-x86_64:
    from: conda
    file: libzlib-1.3.2-h25fd6f3_3.conda
    sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
    subdir: linux-64
    arch: x86_64
    into: python
    use: [oldest]
  numpy-x86_64:
    from: pypi
    file: numpy-2.0.2-cp39-cp39-manylinux_2_17_x86_64.manylinux2014_x86_64.whl
    sha256: f26b258c385842546006213344c50655ff1555a9338e2e5e02a0756dc3e803dd
    arch: x86_64
    into: numpy
    use: [compile, oldest]
  smoke-numpy-x86_64:
    from: pypi
    file: numpy-2.2.6-cp313-cp313-manylinux_2_17_x86_64.manylinux2014_x86_64.whl
    sha256: 1bc23a79bfabc5d056d106f9befb8d50c31ced2fbc70eedb8155aec74a45798f
    arch: x86_64
    into: smoke-numpy
    use: [smoke]

  # Bazel, its Java, the libraries that its client links to, and the one rule set that is needed.
  bazel:
    from: conda
    file: bazel-6.5.0-h2a8fbb5_5.conda
    sha256: 1126969ae07c8adb6eea4f5b87b4f348b1eb488cb50968003b88a7a77ed123b3
    subdir: linux-64
    use: [bazel]
  bazel-jdk:
    from: conda
    file: openjdk-11.0.30-ha668962_0.conda
    sha256: 8b1634c3474618a4e60ca0198fac15bbc63b5fe901c6af254f411b3a207007c5
    subdir: linux-64
    into: bazel
    use: [bazel]
    keep: [lib/jvm/bin, lib/jvm/conf, lib/jvm/lib, lib/jvm/release]
    drop: [lib/jvm/lib/src.zip]
  bazel-abseil:
    from: conda
    file: libabseil-20250512.1-cxx17_hba17884_0.conda
    sha256: dcd1429a1782864c452057a6c5bc1860f2b637dc20a2b7e6eacd57395bbceff8
    subdir: linux-64
    into: bazel
    use: [bazel]
    keep: [lib]
  bazel-c-ares:
    from: conda
    file: c-ares-1.34.8-hebe6cf0_2.conda
    sha256: 9c37cc233238adf366ea75b0e845662a5be07ceadf62e458183516369340274b
    subdir: linux-64
    into: bazel
    use: [bazel]
    keep: [lib]
  bazel-grpc:
    from: conda
    file: libgrpc-1.73.1-h3288cfb_1.conda
    sha256: bc9d32af6167b1f5bcda216dc44eddcb27f3492440571ab12f6e577472a05e34
    subdir: linux-64
    into: bazel
    use: [bazel]
    keep: [lib]
  bazel-protobuf:
    from: conda
    file: libprotobuf-6.31.1-hfb7daa7_5.conda
    sha256: b04322e2128684d4043e256f56b74528b0a0a296ba4a81299056ec04655a0580
    subdir: linux-64
    into: bazel
    use: [bazel]
    keep: [lib]
  skylib:
    from: debian-package
    file: bazel-skylib_1.0.3-2_all.deb
    sha256: b7662103ceb16fedb2e348c0d6f18045eba656e3fe1e462ebcfd25efd2548db0
    suites: [trixie]
    use: [bazel]
    strip: 5
    drop: [gazelle]
