from tests.delegate import models


def test_a_thousand_cycles_hold_memory_and_descriptors_flat(board, backend):
    def scenario(h, model, backend):
        import ctypes
        import os
        import time

        # AddressSanitizer's own records grow, but it can count the bytes in use exactly.
        allocated = getattr(ctypes.CDLL(None), "__sanitizer_get_current_allocated_bytes", None)

        def threads():
            return set(os.listdir("/proc/self/task"))

        def wait_for_threads_newer_than(before):
            deadline = time.monotonic() + 30
            while left := threads() - before:
                assert time.monotonic() < deadline, f"threads {left} outlived their interpreter"
                time.sleep(0.001)

        def usage():
            with open("/proc/self/statm") as file:
                resident = int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            memory = allocated() if allocated else resident
            return memory, len(os.listdir("/proc/self/fd")), len(threads())

        folder, expected = h.folder(), h.infer(h.open(model))
        samples = []
        for cycle in range(1, 1001):
            before = threads()
            interpreter = h.open(model, h.delegate(backend=backend, cache_dir=folder))
            assert h.is_delegated(interpreter)
            h.agree(h.infer(interpreter), expected)
            del interpreter
            # Mesa's OpenCL pools a 10 MB context for each queue, and a freed queue's thread hands
            # it back later. On a busy machine the next cycle would get ahead and grow the pool.
            # The first hundred cycles may start threads that a driver keeps.
            if cycle > 100:
                wait_for_threads_newer_than(before)
            if cycle % 100 == 0:
                samples.append(usage())
        return samples

    samples = board.but(seconds=1800).run(scenario, model=models.one_conv(), backend=backend)
    memory, descriptors, threads = zip(*samples, strict=True)
    print(f"{backend}: memory in kB {[size // 1000 for size in memory]}")
    # Allocators settle in the first few hundred. A leak of 4 kB a cycle would fail this.
    assert min(memory[-3:]) - max(memory[1:3]) < 2e6, memory
    assert descriptors[-1] == descriptors[0], descriptors
    assert min(threads[-3:]) <= threads[0], threads
