/* A Python module that sums squares over a numpy array on all OpenMP threads. */
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION

#include <Python.h>
#include <numpy/arrayobject.h>

static PyObject *sum_of_squares(PyObject *module, PyObject *values)
{
    PyArrayObject *array =
        (PyArrayObject *)PyArray_FROM_OTF(values, NPY_DOUBLE, NPY_ARRAY_IN_ARRAY);

    (void)module;
    if (!array)
        return NULL;

    const double *data = PyArray_DATA(array);
    npy_intp count = PyArray_SIZE(array);
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (npy_intp i = 0; i < count; i++)
        sum += data[i] * data[i];
    Py_DECREF(array);
    return PyFloat_FromDouble(sum);
}

static PyObject *thread_count(PyObject *module, PyObject *unused)
{
    long count = 0;

    (void)module;
    (void)unused;
#pragma omp parallel reduction(+ : count)
    count++;
    return PyLong_FromLong(count);
}

static PyMethodDef methods[] = {
    { "sum_of_squares", sum_of_squares, METH_O, "The sum of the squares of an array's elements." },
    { "thread_count", thread_count, METH_NOARGS, "How many threads a parallel region runs on." },
    { NULL, NULL, 0, NULL },
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "hello_openmp",
    .m_size = -1,
    .m_methods = methods,
};

PyMODINIT_FUNC PyInit_hello_openmp(void)
{
    import_array();
    return PyModule_Create(&definition);
}
