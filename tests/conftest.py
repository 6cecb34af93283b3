import gc
import os
from pathlib import Path

import jax
import pytest
from benchmarks.signals import RIGS, draw, load_signals
from threadpoolctl import threadpool_limits

jax.config.update("jax_numpy_rank_promotion", "raise")
gc.set_threshold(50_000)  # the usual one spends a tenth of the time on JAX's lasting objects

# Their arrays are tiny, so optimising the machine code would take longer than running it. The references, the
# peers, the devices' precision, the default method and the manual are tested as users compile them.
UNOPTIMISED = {
    *("test_accelerator_form", "test_alignment", "test_baselines", "test_check_gpu", "test_fit"),
    *("test_losses", "test_networks", "test_own_parts", "test_variants", "test_vmd_transforms"),
    *("test_api_reference", "test_sklearn", "test_training", "test_vmd_inputs"),
}


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings."""
    if not os.environ.get("JAXDX_DATA"):
        pytest.skip("needs real recordings: set JAXDX_DATA to their folder")
    return Path(os.environ["JAXDX_DATA"]).resolve()


@pytest.fixture(scope="session")
def real_windows(request):
    """A maker of `count` z-scored windows in float64, from JAXDX_SIGNALS if set, or else the recordings."""
    signals = load_signals(Path(os.environ.get("JAXDX_SIGNALS") or request.getfixturevalue("real_data")))
    return lambda count, n, rigs=RIGS: draw([signals[rig] for rig in rigs], count, n, "float64")


@pytest.fixture(scope="session", autouse=True)
def shared_machine(tmp_path_factory):
    """The workers and the commands that they start share compiled code, and keep out of the user's cache."""
    own = tmp_path_factory.getbasetemp()
    folder = str((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "compiled")
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.3)
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("JAX_COMPILATION_CACHE_DIR", folder)
        patch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.3")
        patch.setenv("OMP_NUM_THREADS", "1")  # or idle threads spin on the other worker's core
        yield


@pytest.fixture(scope="module", autouse=True)
def optimisation(request):
    quick = request.path.stem in UNOPTIMISED and jax.default_backend() == "cpu"
    if quick != jax.config.values["jax_disable_most_optimizations"]:
        jax.config.update("jax_disable_most_optimizations", quick)
        jax.clear_caches()  # which do not tell the two kinds of program apart
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", str(quick))
        yield
