"""Keeps numpy's linear algebra on one thread.

Our matrices are small. On a busy computer, threads that share one product wait for each other at
every step, which takes several times as long as one thread alone.
"""

import contextlib
from collections.abc import Iterator
from functools import cache

import scipy.linalg  # noqa: F401 (it has a BLAS of its own, which must be loaded to be found)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # finding the libraries takes milliseconds


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"):
        yield
