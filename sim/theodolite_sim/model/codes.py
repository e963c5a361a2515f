"""Sums as the short floating-point codes that reports carry."""

import numpy as np
from numpy.typing import NDArray

from theodolite_hdl.protocol.reports import COUNT_MANTISSA_BITS


def encode(sums: NDArray, mantissa_bits: int) -> NDArray:
    exponents = np.maximum(np.frexp(sums)[1] - mantissa_bits, 0)
    return sums >> exponents | exponents << mantissa_bits


def encode_counts(counts: NDArray) -> bytes:
    return encode(counts, COUNT_MANTISSA_BITS).astype("<u2").tobytes()
