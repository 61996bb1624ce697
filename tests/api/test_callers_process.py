"""The library shares OpenBLAS safely, and leaves its caller's process as it was."""

import esp_files as esp
from environments import preload_in_python
from programs import python

PRODUCTS = """
import concurrent.futures, ctypes, json, zlib, darkfield, numpy
darkfield.gpu_index = -1
random = numpy.random.default_rng(0)
xyz, charges = random.uniform(0, 20, (300, 3)), random.choice([-1.0, 1.0], 300)

def work(_):
    darkfield.train("resp", "a.esp")
    values = darkfield.potential(xyz, charges, size=64, spacing=0.4, method="fast")
    return zlib.crc32(values.tobytes())

with concurrent.futures.ThreadPoolExecutor(4) as pool:
    sums = set(pool.map(work, range(4)))
blas = ctypes.CDLL(None)
counts = blas.small_blas_most_callers(), blas.small_blas_threaded_calls()
print(json.dumps([sorted(sums), *counts, blas.openblas_get_num_threads()]))
"""


def test_threads_keep_to_the_callers_that_openblas_was_built_for(tmp_path):
    (tmp_path / "a.esp").write_text(esp.gaussian(*esp.conformer(0, 200)))

    def run(threads):
        env = preload_in_python("small_blas") | {"OMP_NUM_THREADS": threads}
        return python("-c", PRODUCTS, cwd=tmp_path, env=env).json

    sums, most_callers, threaded_calls, threads_left = run(8)
    assert (most_callers, threaded_calls, threads_left) == (3, 0, 4)
    assert len(sums) == 1 and run(1)[0] == sums


SETTINGS = """
import ctypes, json, locale, signal, darkfield, numpy
libc, openmp = ctypes.CDLL(None), ctypes.CDLL("libgomp.so.1")

def handler(number):
    action = (ctypes.c_uint64 * 19)()
    libc.sigaction(number, None, action)
    return action[0]

def settings():
    handlers = {number: handler(number) for number in range(1, 32) if number != signal.SIGFPE}
    denormal = float(numpy.float32(1e-40) * numpy.float32(1))
    return [handlers, denormal, locale.setlocale(locale.LC_ALL), openmp.omp_get_max_threads()]

openmp.omp_set_num_threads(3)
before = settings()
darkfield.potential([[0, 0, 0], [1, 0, 0]], [1, -1], size=8, method="fast", gpu_index=-1)
darkfield.potential([[0, 0, 0]], [1], size=2, method="direct", gpu_index=0)
print(json.dumps([before, settings()]))
"""


def test_a_call_keeps_the_signal_handlers_and_other_settings(tmp_path):
    before, after = python("-c", SETTINGS, cwd=tmp_path).json
    assert after == before
