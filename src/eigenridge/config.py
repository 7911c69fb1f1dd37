"""A report of the build and the machine, for bug reports and benchmarks."""

from importlib.metadata import version

from . import _kernels
from ._kernels.blas_threads import blas_libraries, thread_count

__version__ = version("eigenridge")


def show_config() -> None:
    """Print the SIMD level in use, the BLAS libraries and the number of threads."""
    print(f"eigenridge {__version__}")
    print(f"SIMD: {_kernels.level} (this processor runs {', '.join(_kernels.simd_levels())})")
    for library in (controller.info() for controller in blas_libraries()):
        print(
            f"BLAS: {library['internal_api']} {library['version']}, "
            f"{library.get('architecture', 'generic')} kernels, {library['num_threads']} threads"
        )
    print(f"threads: {thread_count()}")
    print(*(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn")), sep=", ")
