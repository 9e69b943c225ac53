import pytest

from tests.delegate import models
from tests.delegate.board import prove
from tflite_forge.models.networks import small_convnet

mesa = pytest.mark.mesa


def cache_use(report):
    return report["partitions"][0]["cache"]


@pytest.fixture
def folder(board, request):
    return f"{board.machine.root}/caches é/{request.node.name}"


def test_a_new_process_finds_the_kernels(board, backend, folder):
    job = {"model": board.model(small_convnet()), "backend": backend, "cache_dir": folder}
    assert [cache_use(board.run(prove, **job)) for _ in range(2)] == ["miss", "hit"]


@mesa
def test_a_hit_compiles_nothing(board, simulate, folder):
    def scenario(h, model, folder):
        import os

        os.environ["SIMULATED_DUMP"] = dump = h.folder()
        h.prove(model, backend="cl", cache_dir=folder)
        return len(os.listdir(dump))

    job = {"model": board.model(small_convnet()), "folder": folder}
    assert simulate(board).run(scenario, **job) > 0
    assert simulate(board).run(scenario, **job) == 0


@mesa
def test_a_hit_tunes_nothing(board, simulate, folder):
    def scenario(h, model, folder):
        import os

        os.environ["SIMULATED_DISPATCHES"] = log = f"{h.folder()}/dispatches"
        h.prove(model, backend="cl", cache_dir=folder, inference_preference=2)
        with open(log) as file:
            return file.read().splitlines()

    job = {"model": board.model(models.one_relu()), "folder": folder}
    tuning, tuned = (simulate(board).run(scenario, **job) for _ in range(2))
    assert len(set(tuning)) > 2 * len(set(tuned))
    assert tuning[-len(tuned) :] == tuned


def test_it_is_on_by_default_and_an_empty_folder_turns_it_off(board, folder):
    def scenario(h, model, expected, cache_dir):
        import glob

        report = h.prove(model, cache_dir=cache_dir)
        return report["partitions"][0]["cache"], len(glob.glob(f"{expected}/*.kernels"))

    job = {"model": board.model(models.one_conv())}
    at_home = board.env(HOME=folder, XDG_CACHE_HOME="")
    usual = f"{folder}/.cache/tflite-gpu"
    assert at_home.run(scenario, **job, expected=usual, cache_dir="") == ["off", 0]
    assert at_home.run(scenario, **job, expected=usual, cache_dir=None) == ["miss", 1]
    moved = board.env(XDG_CACHE_HOME=f"{folder}/xdg")
    expected = f"{folder}/xdg/tflite-gpu"
    assert moved.run(scenario, **job, expected=expected, cache_dir=None) == ["miss", 1]


def test_weights_shapes_ops_and_options_are_in_the_key(board, backend, folder):
    def scenario(h, jobs, **common):
        reports = [h.prove(model, 2e-2, **common, **options) for model, options in jobs]
        return [report["partitions"][0]["cache"] for report in reports]

    first = board.model(models.one_conv(0))
    others = [models.one_conv(1), small_convnet(), models.conv_then("TANH")]
    jobs = [(first, {}), *((board.model(graph), {}) for graph in others)]
    jobs += [(first, {"inference_preference": 2}), (first, {"model_token": "b"}), (first, {})]
    uses = board.run(scenario, jobs=jobs, backend=backend, cache_dir=folder)
    assert uses == ["miss"] * 6 + ["hit"]


@mesa
def test_the_driver_is_in_the_key(board, simulate, folder):
    job = {"model": board.model(models.one_conv()), "cache_dir": folder}
    gpus = ("mali-g52", "mali-g610", "mali-g52")
    uses = [cache_use(simulate(board, gpu=gpu).run(prove, **job)) for gpu in gpus]
    assert uses == ["miss", "miss", "hit"]


def _two_signatures(h, model, backend):
    folder = h.folder()
    x = h.np.random.RandomState(0).uniform(-2, 2, (1, 4, 4, 4)).astype("float32")
    for _ in range(2):
        interpreter = h.open(model, h.delegate(backend=backend, cache_dir=folder))
        assert h.is_delegated(interpreter)
        for key in "ab":
            answers = [each.get_signature_runner(key)(x=x) for each in (interpreter, h.open(model))]
            h.agree(*(list(answer.values()) for answer in answers))


TWINS = (models.one_conv(0, "a"), models.one_conv(1, "b"))


def test_two_signatures_of_one_shape_keep_their_own_weights(board, backend):
    board.run(_two_signatures, model=TWINS, backend=backend)


@mesa
def test_stock_runs_the_other_signatures_weights(stock):
    stock.attempt(_two_signatures, model=TWINS, backend="cl").assert_fails("WRONG ANSWER")


def test_a_damaged_entry_costs_only_a_compile(board, backend, folder):
    def scenario(h, model, other, **options):
        import pathlib

        def use():
            return h.prove(model, **options)["partitions"][0]["cache"]

        use()
        (entry,) = pathlib.Path(options["cache_dir"]).iterdir()
        h.prove(other, **options)
        (foreign,) = set(entry.parent.iterdir()) - {entry}
        good = entry.read_bytes()
        middle = len(good) // 2
        for damaged in (
            b"",
            good[:middle],
            good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1 :],
            good.replace(b"kernels 1", b"kernels 0", 1),
            foreign.read_bytes(),
        ):
            entry.write_bytes(damaged)
            assert [use(), use()] == ["miss", "hit"]

    job = {"model": models.one_conv(), "other": models.one_relu()}
    board.run(scenario, **job, backend=backend, cache_dir=folder)


def _read_only(h, model, backend):
    import os

    folder = h.folder()
    os.chmod(folder, 0o500)
    # Root can write there too, but nobody can write in the other two.
    for unwritable in (folder, "/proc/no-such-folder", "/dev/null"):
        h.prove(model, backend=backend, cache_dir=unwritable)


def test_a_read_only_cache_is_no_error(board, backend):
    board.run(_read_only, model=models.one_conv(), backend=backend)


@mesa
def test_stock_fails_on_a_read_only_cache_and_has_none_for_gles(stock):
    def scenario(h, model):
        import os

        folder = h.folder()
        h.prove(model, backend="gl", cache_dir=folder)
        return os.listdir(folder)

    result = stock.attempt(_read_only, model=models.one_conv(), backend="cl")
    result.assert_fails("Failed to save serialized data")
    assert stock.run(scenario, model=models.one_conv()) == []


def test_the_oldest_entries_make_room_and_other_files_stay(board):
    def scenario(h, model):
        import os

        folder = h.folder()
        names = ["notes.kernels", "c" * 32 + ".kernels.abc123"]
        names += [digit * 32 + ".kernels" for digit in "123"]
        for age, name in enumerate(names):
            with open(f"{folder}/{name}", "wb") as file:
                file.truncate(50 << 20)
            os.utime(file.name, (age, age))
        h.prove(model, cache_dir=folder)
        return [name[0] for name in names if name in os.listdir(folder)]

    assert board.run(scenario, model=models.one_conv()) == ["n", "2", "3"]


def test_processes_may_fill_it_at_once(board, backend, folder):
    def scenario(h, model, **options):
        import os

        children = []
        for _ in range(4):
            if (child := os.fork()) == 0:
                for _ in range(3):
                    h.prove(model, **options)
                os._exit(0)
            children.append(child)
        assert [os.waitpid(child, 0)[1] for child in children] == [0] * 4
        return h.prove(model, **options), os.listdir(options["cache_dir"])

    report, files = board.run(scenario, model=small_convnet(), backend=backend, cache_dir=folder)
    assert (cache_use(report), len(files)) == ("hit", 1)
