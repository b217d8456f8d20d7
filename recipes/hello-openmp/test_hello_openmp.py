import os

import numpy
import pytest

import hello_openmp


def test_agrees_with_numpy():
    values = numpy.random.default_rng(1).normal(size=100_000)
    assert hello_openmp.sum_of_squares(values) == pytest.approx(values @ values)


def test_converts_strided_integers():
    assert hello_openmp.sum_of_squares(numpy.arange(6)[::2]) == 20


def test_refuses_text():
    with pytest.raises(ValueError, match="could not convert"):
        hello_openmp.sum_of_squares(["one"])


def test_runs_on_the_threads_asked_for():
    assert hello_openmp.thread_count() == int(os.environ["OMP_NUM_THREADS"])
