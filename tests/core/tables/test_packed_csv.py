import io

import numpy as np

from phonetrait.core import packing
from phonetrait.core.tables.writing import write_csv, write_packed


def test_a_packed_matrix_is_written_as_its_table_is(monkeypatch):
    monkeypatch.setattr(packing, "_VALUES_AT_ONCE", 20)
    texts = ["007", "a,b", 'say "hi"', "two\nlines", "a\rb", "=1+1", "-3,5", "$1 ${0},", "Zoë"]
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(9, 9)) * 10.0 ** rng.integers(-20, 20, (9, 9))
    matrix[0], matrix[1, :4], matrix[:, -1] = np.nan, (0, -0.0, 3, np.inf), np.nan
    for people in (9, 0):
        packed, fast, plain = packing.pack(texts, matrix).head(people), io.BytesIO(), io.BytesIO()
        write_packed(packed, texts, fast)
        write_csv(packing.unpack(packed, texts), plain)
        assert fast.getvalue() == plain.getvalue()
