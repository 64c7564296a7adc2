"""Names for the array types in signatures. Docstrings give the shapes."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]
Index = int | np.integer
"""One position, which compiled code may hold at any width."""
