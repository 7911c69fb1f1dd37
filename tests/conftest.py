import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from eigenridge import _kernels

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=_kernels.simd_levels())
def simd_level(request):
    """Run the test at every SIMD level that this processor has."""
    before = _kernels.level
    _kernels.select(request.param)
    yield
    _kernels.select(before)
