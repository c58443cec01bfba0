"""Passes the arrays of NumPy, PyTorch and JAX through the module of examples/python: check.py BUILD_FOLDER."""

import gc
import sys
import unittest

import jax.numpy as jnp
import numpy as np
import torch

sys.path.append(sys.argv.pop(1))
from weft_example import standardise, standardise_in_place


def table():
    return np.random.default_rng(1).normal(size=(6, 37)).astype(np.float32)


def assert_standardised(result, x):
    x = np.asarray(x, np.float64)
    np.testing.assert_allclose(result, (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True), atol=1e-5)


class Exchange(unittest.TestCase):
    def test_each_library_gives_and_takes(self):
        for make in (np.asarray, torch.from_numpy, jnp.asarray):
            for library in (np, torch, jnp):
                assert_standardised(library.from_dlpack(standardise(make(table()))), table())

    def test_strides_are_followed(self):
        x = table()
        for view in (x.T, x[::-1, 1::3], torch.from_numpy(x).T[2:], torch.from_numpy(x)[:1].expand(4, -1), x[:0]):
            assert_standardised(np.from_dlpack(standardise(view)), view)

    def test_an_argument_is_not_copied(self):
        for x in (table(), torch.from_numpy(table())):
            standardise_in_place(x[:, ::2])
            assert_standardised(x[:, ::2], table()[:, ::2])
            np.testing.assert_array_equal(x[:, 1::2], table()[:, 1::2])

    def test_a_result_is_not_copied_and_outlives_its_holder(self):
        result = standardise(table())
        a, b, c = np.from_dlpack(result), torch.from_dlpack(result), jnp.from_dlpack(result)
        self.assertEqual({a.ctypes.data, b.data_ptr(), c.unsafe_buffer_pointer()}, {a.ctypes.data})
        self.assertNotEqual(np.from_dlpack(result, copy=True).ctypes.data, a.ctypes.data)
        del result, a, c
        gc.collect()
        standardise(-table())  # which would take the memory, if that were free
        assert_standardised(b, table())

    def test_an_argument_is_given_back(self):
        x = table()
        before = sys.getrefcount(x)
        standardise(x)
        self.assertEqual(sys.getrefcount(x), before)

    def test_bad_arguments_raise(self):
        self.assertRaisesRegex(ValueError, "not float32", standardise, np.zeros((2, 2)))
        self.assertRaisesRegex(ValueError, "1 axes, not 2", standardise, torch.zeros(3))
        self.assertRaises(AttributeError, standardise, [[1.0]])


if __name__ == "__main__":
    unittest.main()
