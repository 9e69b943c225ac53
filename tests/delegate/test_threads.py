"""Threads, the order of freeing, and fork."""

import pytest

from tests.delegate import models
from tflite_forge.models.networks import small_convnet

mesa = pytest.mark.mesa


def _a_thread_for_each_step(h, model, backend):
    (delegate,) = h.in_threads(lambda: h.delegate(backend=backend))
    held = h.in_threads(lambda: h.open(model, delegate))
    h.check(held[0], model)
    h.in_threads(lambda: h.check(held[0], model, seed=1))
    h.in_threads(held.clear)


def test_make_run_and_free_on_any_threads(board, backend):
    board.run(_a_thread_for_each_step, model=small_convnet(), backend=backend)


@mesa
def test_stock_gles_refuses_another_thread(stock):
    result = stock.attempt(_a_thread_for_each_step, model=small_convnet(), backend="gl")
    result.assert_fails("must run on the same thread")


@pytest.mark.parametrize("shared", [True, False])
def test_several_interpreters_run_at_once(board, backend, shared):
    def scenario(h, paths, backend, shared):
        from functools import partial

        common = h.delegate(backend=backend) if shared else None

        def work(model):
            interpreter = h.open(model, common or h.delegate(backend=backend))
            for seed in range(25):
                h.check(interpreter, model, seed=seed)

        h.in_threads(*(partial(work, model) for model in paths))

    paths = [board.model(small_convnet(seed)) for seed in range(4)]
    board.run(scenario, paths=paths, backend=backend, shared=shared)


def _free_the_first(h, paths, backend):
    interpreters = [h.open(model, h.delegate(backend=backend)) for model in paths[:2]]
    interpreters[0] = None
    interpreters.append(h.open(paths[2], h.delegate(backend=backend)))
    for index in (1, 2):
        h.check(interpreters[index], paths[index])


def test_freeing_one_interpreter_leaves_the_others_right(board, backend):
    paths = [board.model(models.one_conv(seed)) for seed in range(3)]
    board.run(_free_the_first, paths=paths, backend=backend)


@mesa
def test_stock_gles_breaks_when_the_first_interpreter_is_freed(stock):
    paths = [stock.model(models.one_conv(seed)) for seed in range(3)]
    result = stock.attempt(_free_the_first, paths=paths, backend="gl")
    assert "WRONG ANSWER" in result.output or "Delegate Invoke" in result.output, result.output


def _delete_the_delegate_first(h, model, backend):
    delegate = h.delegate(backend=backend)
    interpreter = h.open(model, delegate)
    delegate.__del__()
    h.check(interpreter, model)
    # A resize makes the interpreter apply the deleted delegate again.
    reference = h.open(model)
    for each in (interpreter, reference):
        each.resize_tensor_input(0, [1, 8, 8, 4])
        each.allocate_tensors()
    h.agree(h.infer(interpreter), h.infer(reference))


def test_the_delegate_may_be_deleted_before_its_interpreter(board, backend):
    poisoned = board.env(MALLOC_PERTURB_=165)
    poisoned.run(_delete_the_delegate_first, model=models.one_conv(), backend=backend)


@mesa
def test_stock_uses_a_deleted_delegate(stock):
    poisoned = stock.env(MALLOC_PERTURB_=165, GLIBC_TUNABLES="glibc.malloc.tcache_count=0")
    assert poisoned.attempt(
        _delete_the_delegate_first, model=models.one_conv(), backend="cl"
    ).crashed


def _keep_the_applications_context(h, model):
    import ctypes

    def egl(name, *arguments):
        return h.c("libEGL.so.1", name, *arguments)

    def gles(name, *arguments):
        return h.c("libGLESv2.so.2", name, *arguments)

    def extension(name, *types):
        address = egl("eglGetProcAddress", name).value
        return ctypes.CFUNCTYPE(ctypes.c_void_p, *types)(address)

    pointer, number = ctypes.c_void_p, ctypes.c_int
    device, count = pointer(), number()
    query = extension(b"eglQueryDevicesEXT", number, pointer, pointer)
    query(1, ctypes.byref(device), ctypes.byref(count))
    get_display = extension(b"eglGetPlatformDisplayEXT", number, pointer, pointer)
    display = pointer(get_display(0x313F, device, None))  # EGL_PLATFORM_DEVICE_EXT
    egl("eglInitialize", display, None, None)
    version = (number * 3)(0x3098, 3, 0x3038)  # EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE
    context = egl("eglCreateContext", display, None, None, version)
    egl("eglMakeCurrent", display, None, None, context)
    gles("glViewport", 1, 2, 30, 40)

    def assert_untouched():
        assert context.value
        assert egl("eglGetCurrentContext").value == context.value
        viewport = (number * 4)()
        gles("glGetIntegerv", 0x0BA2, viewport)  # GL_VIEWPORT
        assert list(viewport) == [1, 2, 30, 40], "the application's context was used"

    assert_untouched()
    interpreter = h.open(model, h.delegate(backend="gl"))
    assert_untouched()
    h.check(interpreter, model)
    assert_untouched()
    del interpreter
    assert_untouched()


def test_leaves_the_applications_gl_context_as_it_was(board):
    board.run(_keep_the_applications_context, model=models.one_conv())


@mesa
def test_stock_works_in_the_applications_gl_context(stock):
    result = stock.attempt(_keep_the_applications_context, model=models.one_conv())
    result.assert_fails("the application's context was used")


def _use_after_fork(h, model, backend):
    import os
    import sys

    delegate = h.delegate(backend=backend)
    interpreter = h.open(model, delegate)
    h.check(interpreter, model)
    if (child := os.fork()) == 0:
        for action in (
            lambda: h.infer(interpreter),
            lambda: h.open(model, delegate),
            lambda: h.delegate(backend=backend),
        ):
            assert "forked after the GPU driver started" in h.error_of(action)
        del interpreter, delegate
        sys.exit(0)
    assert (status := os.waitpid(child, 0)[1]) == 0, status
    h.check(interpreter, model)


def test_a_forked_child_gets_an_error_and_the_parent_carries_on(board, backend):
    board.but(seconds=60).run(_use_after_fork, model=small_convnet(), backend=backend)


@mesa
def test_stock_hangs_in_a_forked_child(stock, backend):
    def scenario(h, model, backend):
        import os
        import signal

        interpreter = h.open(model, h.delegate(backend=backend))
        h.check(interpreter, model)
        if (child := os.fork()) == 0:
            signal.alarm(3)
            h.infer(interpreter)
            os._exit(0)
        return os.waitpid(child, 0)[1] == signal.SIGALRM

    assert stock.env(LP_NUM_THREADS=2).run(scenario, model=small_convnet(), backend=backend)


def test_a_child_forked_before_start_up_may_use_the_gpu(board, backend):
    def scenario(h, model, backend):
        import ctypes
        import os

        ctypes.CDLL(h.plugin)
        if (child := os.fork()) == 0:
            h.prove(model, backend=backend)
            os._exit(0)
        return os.waitpid(child, 0)[1]

    assert board.run(scenario, model=models.one_conv(), backend=backend) == 0
