import json

import numpy as np

from wearline.models.reasons import reasons


def test_reasons_are_what_the_standard_library_would_write():
    random = np.random.default_rng(0)
    numbers = [*random.normal(size=500) * 10.0 ** random.integers(-12, 12, 500), 0.0, 8.0, 1e300, np.nan, np.inf]
    values = np.array([[number, 'a "b"'] for number in numbers], dtype=object)
    written = reasons(['x "1"', "mode"], np.tile([0, 1], (len(values), 1)), values, np.array([2.5, "é"], dtype=object))
    for text, number in zip(written, numbers, strict=True):
        first, second = json.loads(text)
        assert first == {
            "feature": 'x "1"',
            "value": float(f"{number:.5g}") if np.isfinite(number) else None,
            "healthy": 2.5,
        }
        assert second == {"feature": "mode", "value": 'a "b"', "healthy": "é"}
        assert not isinstance(first["value"], int)
