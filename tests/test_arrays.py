import numpy as np
import pytest

from raven.arrays import order_by


@pytest.mark.parametrize("size", [0, 7, 5000])
def test_the_order_of_rows_is_numpys(size):
    draw = np.random.default_rng(size)
    wide = draw.integers(-(2**63), 2**63 - 1, 40)
    columns = [
        draw.integers(-3, 3, size),
        draw.integers(0, 2**31 - 1, 30, np.int32)[draw.integers(30, size=size)],
        draw.integers(-(2**44), 2**44, 9)[draw.integers(9, size=size)],
        wide[draw.integers(40, size=size)],
        draw.choice([-1.5, 0.0, 2.0, np.inf], size),
        draw.random(size) < 0.5,
    ]
    for _ in range(60):
        keys = [columns[k] for k in draw.integers(len(columns), size=draw.integers(1, 6))]
        assert np.array_equal(order_by(*keys), np.lexsort(keys[::-1]))
