// A Python module that runs a compiled function on the arrays of NumPy, PyTorch or JAX, and copies none of them.
#include <Python.h>

#include <exception>
#include <memory>
#include <utility>
#include <weft/dlpack.hpp>

namespace {

using weft::dyn;
using Table = weft::Tensor<float, dyn, dyn>;
using Owned = std::unique_ptr<PyObject, decltype(&Py_DecRef)>;

constexpr auto standardised =
    weft::compile([](auto x) { return (x - weft::mean<1>(x, weft::keepdims)) / weft::stddev<1>(x, weft::keepdims); });

/// Python has been told of the error already.
struct PythonError {};

template <class T>
T* checked(T* pointer) {
  if (pointer == nullptr) throw PythonError{};
  return pointer;
}

/// Turns C++'s exceptions into Python's.
PyObject* guarded(const auto& body) {
  try {
    return body();
  } catch (const PythonError&) {
    return nullptr;
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
    return nullptr;
  }
}

/// A view of any array that has `__dlpack__`. The capsule keeps the memory alive, and gives it back when it goes.
template <class T>
struct Borrowed {
  Owned capsule;
  weft::StridedView<T, dyn, dyn> view;

  explicit Borrowed(PyObject* array)
      : capsule(checked(PyObject_CallMethod(array, "__dlpack__", nullptr)), &Py_DecRef),
        view(weft::view_dlpack<decltype(view)>(
            static_cast<DLManagedTensor*>(checked(PyCapsule_GetPointer(capsule.get(), "dltensor"))))) {}
};

/// Lets Python's other threads run.
auto without_lock(const auto& work) {
  const std::unique_ptr<PyThreadState, decltype(&PyEval_RestoreThread)> state(PyEval_SaveThread(),
                                                                              &PyEval_RestoreThread);
  return work();
}

/// What `from_dlpack` takes in each library.
struct Result {
  PyObject head;
  std::shared_ptr<Table> table;
};

PyObject* lend(PyObject* self, PyObject* /*arguments*/, PyObject* keywords) {
  return guarded([&] {
    const bool wants_copy = keywords != nullptr && PyDict_GetItemString(keywords, "copy") == Py_True;
    const std::shared_ptr<Table>& table = reinterpret_cast<Result*>(self)->table;
    DLManagedTensor* const lent = wants_copy ? weft::to_dlpack(Table(*table)) : weft::to_dlpack(table);
    // A library that takes the tensor renames the capsule, and then calls the deleter itself.
    PyObject* const capsule = PyCapsule_New(lent, "dltensor", [](PyObject* own) {
      if (PyCapsule_IsValid(own, "dltensor") == 0) return;
      auto* const unused = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(own, "dltensor"));
      unused->deleter(unused);
    });
    if (capsule == nullptr) lent->deleter(lent);
    return capsule;
  });
}

PyObject* device(PyObject* /*self*/, PyObject* /*arguments*/) { return Py_BuildValue("ii", int{kDLCPU}, 0); }

void release(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  std::destroy_at(&reinterpret_cast<Result*>(self)->table);
  type->tp_free(self);
  Py_DECREF(type);
}

PyMethodDef result_methods[]{{"__dlpack__", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(&lend)),
                              METH_VARARGS | METH_KEYWORDS, nullptr},
                             {"__dlpack_device__", &device, METH_NOARGS, nullptr},
                             {}};
PyType_Slot result_slots[]{{Py_tp_methods, result_methods}, {Py_tp_dealloc, reinterpret_cast<void*>(&release)}, {}};
PyType_Spec result_spec{"weft_example.Result", sizeof(Result), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, result_slots};
PyTypeObject* result_type = nullptr;

PyObject* standardise(PyObject* /*module*/, PyObject* array) {
  return guarded([&] {
    const Borrowed<const float> x(array);
    auto table = without_lock([&] { return std::make_shared<Table>(standardised(x.view)); });
    Result* const result = checked(PyObject_New(Result, result_type));
    std::construct_at(&result->table, std::move(table));
    return &result->head;
  });
}

PyObject* standardise_in_place(PyObject* /*module*/, PyObject* array) {
  return guarded([&] {
    const Borrowed<float> x(array);
    without_lock([&] { standardised.into(x.view, x.view); });
    return Py_NewRef(Py_None);
  });
}

PyMethodDef functions[]{
    {"standardise", &standardise, METH_O, "The rows of a float32 matrix, with mean 0 and variance 1."},
    {"standardise_in_place", &standardise_in_place, METH_O, "The same, written over the matrix."},
    {}};
PyModuleDef definition{
    PyModuleDef_HEAD_INIT, "weft_example", nullptr, -1, functions, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit_weft_example() {
  result_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&result_spec));
  return result_type == nullptr ? nullptr : PyModule_Create(&definition);
}
