// The module that upstream's interpreter.py imports, on CPython's stable ABI.
// It has the names, arguments and exceptions of upstream's pybind11 layer.
#define PY_SSIZE_T_CLEAN
#include "tensorflow/lite/python/interpreter_wrapper/interpreter_wrapper.h"

#include <memory>
#include <new>

namespace {

using tflite::interpreter_wrapper::InterpreterWrapper;

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Owned = std::unique_ptr<PyObject, Release>;

// Unwinds C++ frames after a Python exception has been set.
struct PythonError {};

struct WrapperObject {
  PyObject_HEAD InterpreterWrapper* wrapper;
};

PyObject* wrapper_type = nullptr;

Owned Checked(PyObject* object) {
  if (!object) throw PythonError();
  return Owned(object);
}

// The arguments of one call. An empty name makes an argument positional only.
struct Call {
  PyObject* arguments;
  PyObject* keywords;

  template <typename... Out>
  void Parse(const char* format, std::vector<const char*> names,
             Out... out) const {
    names.push_back(nullptr);
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, format,
                                     const_cast<char**>(names.data()),
                                     out...)) {
      throw PythonError();
    }
  }
};

template <typename Body>
PyObject* Guarded(Body body) {
  try {
    return body();
  } catch (const PythonError&) {
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::length_error& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const std::out_of_range& error) {
    PyErr_SetString(PyExc_IndexError, error.what());
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

PyObject* ToPython(PyObject* object) { return object; }
PyObject* ToPython(int number) { return PyLong_FromLong(number); }
PyObject* ToPython(const std::string& text) {
  return PyUnicode_FromStringAndSize(text.data(), text.size());
}

// Upstream indexes its subgraphs unchecked in some of these calls.
void CheckSubgraph(InterpreterWrapper& self, int index) {
  const size_t count = self.interpreter()->subgraphs_size();
  if (index >= 0 && static_cast<size_t>(index) < count) return;
  PyErr_Format(PyExc_ValueError,
               "Invalid subgraph index %d exceeds max subgraph index %zu",
               index, count);
  throw PythonError();
}

template <auto kMethod>
PyObject* NoArguments(InterpreterWrapper& self, Call call) {
  call.Parse("", {});
  return ToPython((self.*kMethod)());
}

template <auto kMethod>
PyObject* OneInteger(InterpreterWrapper& self, Call call) {
  int number;
  call.Parse("i", {""}, &number);
  return ToPython((self.*kMethod)(number));
}

template <auto kMethod>
PyObject* OfTensor(InterpreterWrapper& self, Call call) {
  int tensor, subgraph = 0;
  call.Parse("i|i", {"tensor_index", "subgraph_index"}, &tensor, &subgraph);
  CheckSubgraph(self, subgraph);
  return ToPython((self.*kMethod)(tensor, subgraph));
}

// InterpreterWrapper::Invoke releases the GIL itself.
template <auto kMethod, int kDefault>
PyObject* OfSubgraph(InterpreterWrapper& self, Call call) {
  int subgraph = kDefault;
  call.Parse("|i", {"subgraph_index"}, &subgraph);
  if (subgraph != kDefault) CheckSubgraph(self, subgraph);
  return ToPython((self.*kMethod)(subgraph));
}

PyObject* ResizeInputTensor(InterpreterWrapper& self, Call call) {
  int tensor, strict, subgraph = 0;
  PyObject* shape;
  call.Parse("iOp|i", {"i", "value", "strict", "subgraph_index"}, &tensor,
             &shape, &strict, &subgraph);
  return self.ResizeInputTensor(tensor, shape, strict, subgraph);
}

PyObject* SetTensor(InterpreterWrapper& self, Call call) {
  int tensor, subgraph = 0;
  PyObject* value;
  call.Parse("iO|i", {"i", "value", "subgraph_index"}, &tensor, &value,
             &subgraph);
  return self.SetTensor(tensor, value, subgraph);
}

PyObject* TensorView(InterpreterWrapper& self, Call call) {
  PyObject* base;
  int tensor, subgraph = 0;
  call.Parse("Oi|i", {"base_object", "tensor_index", "subgraph_index"}, &base,
             &tensor, &subgraph);
  return self.tensor(base, tensor, subgraph);
}

PyObject* GetSubgraphIndexFromSignature(InterpreterWrapper& self, Call call) {
  const char* key;
  call.Parse("s", {""}, &key);
  return self.GetSubgraphIndexFromSignature(key);
}

PyObject* ModifyGraphWithDelegate(InterpreterWrapper& self, Call call) {
  unsigned long address;
  call.Parse("k", {""}, &address);
  return self.ModifyGraphWithDelegate(
      reinterpret_cast<TfLiteDelegate*>(address));
}

PyObject* InterpreterAddress(InterpreterWrapper& self, Call call) {
  call.Parse("", {});
  return PyLong_FromVoidPtr(self.interpreter());
}

template <typename Function>
PyMethodDef Definition(const char* name, Function* function) {
  return {name,
          reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(function)),
          METH_VARARGS | METH_KEYWORDS, nullptr};
}

template <PyObject* (*kBody)(InterpreterWrapper&, Call)>
PyMethodDef Method(const char* name) {
  return Definition(
      name, +[](PyObject* self, PyObject* arguments, PyObject* keywords) {
        auto& wrapper = *reinterpret_cast<WrapperObject*>(self)->wrapper;
        return Guarded([&] { return kBody(wrapper, {arguments, keywords}); });
      });
}

#define FORWARD(Shape, name) Method<Shape<&InterpreterWrapper::name>>(#name)

PyMethodDef methods[] = {
    Method<OfSubgraph<&InterpreterWrapper::AllocateTensors, -1>>(
        "AllocateTensors"),
    Method<OfSubgraph<&InterpreterWrapper::Invoke, 0>>("Invoke"),
    Method<OfSubgraph<&InterpreterWrapper::NumTensors, 0>>("NumTensors"),
    FORWARD(NoArguments, InputIndices),
    FORWARD(NoArguments, OutputIndices),
    FORWARD(NoArguments, GetSignatureDefs),
    FORWARD(NoArguments, ResetVariableTensors),
    FORWARD(NoArguments, NumNodes),
    FORWARD(OneInteger, NodeName),
    FORWARD(OneInteger, NodeInputs),
    FORWARD(OneInteger, NodeOutputs),
    FORWARD(OneInteger, SetNumThreads),
    FORWARD(OfTensor, GetTensor),
    FORWARD(OfTensor, TensorName),
    FORWARD(OfTensor, TensorType),
    FORWARD(OfTensor, TensorSize),
    FORWARD(OfTensor, TensorSizeSignature),
    FORWARD(OfTensor, TensorSparsityParameters),
    FORWARD(OfTensor, TensorQuantization),
    FORWARD(OfTensor, TensorQuantizationParameters),
    Method<ResizeInputTensor>("ResizeInputTensor"),
    Method<SetTensor>("SetTensor"),
    Method<TensorView>("tensor"),
    Method<GetSubgraphIndexFromSignature>("GetSubgraphIndexFromSignature"),
    Method<ModifyGraphWithDelegate>("ModifyGraphWithDelegate"),
    Method<InterpreterAddress>("interpreter"),
    {},
};

void Deallocate(PyObject* self) {
  delete reinterpret_cast<WrapperObject*>(self)->wrapper;
  const Owned type(reinterpret_cast<PyObject*>(Py_TYPE(self)));
  PyObject_Free(self);
}

PyObject* RefuseConstruction(PyTypeObject*, PyObject*, PyObject*) {
  PyErr_SetString(PyExc_TypeError,
                  "InterpreterWrapper: No constructor defined!");
  return nullptr;
}

std::vector<Owned> ItemsOf(PyObject* sequence) {
  std::vector<Owned> items;
  if (!sequence) return items;
  const Owned list = Checked(PySequence_List(sequence));
  for (Py_ssize_t i = 0; i < PyList_Size(list.get()); ++i) {
    items.push_back(Checked(PySequence_GetItem(list.get(), i)));
  }
  return items;
}

// A path or a symbol's name, as the operating system wants it.
std::string SystemText(PyObject* text) {
  PyObject* bytes = nullptr;
  if (!PyUnicode_FSConverter(text, &bytes)) throw PythonError();
  return PyBytes_AsString(Owned(bytes).get());
}

template <bool kFromFile>
PyObject* Create(Call call) {
  PyObject *model, *names, *functions = nullptr;
  int resolver, preserve_tensors, no_clustering;
  if (PyTuple_Size(call.arguments) == 5) {
    call.Parse("OiOpp", {"", "", "", "", ""}, &model, &resolver, &names,
               &preserve_tensors, &no_clustering);
  } else {
    call.Parse("OiOOpp", {"", "", "", "", "", ""}, &model, &resolver, &names,
               &functions, &preserve_tensors, &no_clustering);
  }
  std::vector<std::string> by_name;
  for (const Owned& name : ItemsOf(names)) {
    by_name.push_back(SystemText(name.get()));
  }
  const std::vector<Owned> callables = ItemsOf(functions);
  std::vector<std::function<void(uintptr_t)>> by_function;
  for (const Owned& callable : callables) {
    by_function.push_back([&callable](uintptr_t op_resolver) {
      Checked(PyObject_CallFunction(callable.get(), "k", op_resolver));
    });
  }

  std::string error;
  std::unique_ptr<InterpreterWrapper> wrapper;
  if (kFromFile) {
    wrapper.reset(InterpreterWrapper::CreateWrapperCPPFromFile(
        SystemText(model).c_str(), resolver, by_name, by_function, &error,
        preserve_tensors, no_clustering));
  } else if (PyBytes_Check(model)) {
    wrapper.reset(InterpreterWrapper::CreateWrapperCPPFromBuffer(
        model, resolver, by_name, by_function, &error, preserve_tensors,
        no_clustering));
  } else {
    PyErr_SetString(PyExc_TypeError, "model_content must be bytes");
    return nullptr;
  }
  if (!wrapper) {
    PyErr_Format(PyExc_ValueError, "%s", error.c_str());
    return nullptr;
  }
  Owned object = Checked(
      PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(wrapper_type), 0));
  reinterpret_cast<WrapperObject*>(object.get())->wrapper = wrapper.release();
  return object.release();
}

template <bool kFromFile>
PyObject* CreateWrapper(PyObject*, PyObject* arguments, PyObject* keywords) {
  return Guarded([&] { return Create<kFromFile>({arguments, keywords}); });
}

PyMethodDef functions[] = {
    Definition("CreateWrapperFromFile", CreateWrapper<true>),
    Definition("CreateWrapperFromBuffer", CreateWrapper<false>),
    {},
};

PyType_Slot slots[] = {
    {Py_tp_new, reinterpret_cast<void*>(RefuseConstruction)},
    {Py_tp_dealloc, reinterpret_cast<void*>(Deallocate)},
    {Py_tp_methods, methods},
    {},
};

PyType_Spec specification = {
    "tflite_runtime._pywrap_tensorflow_interpreter_wrapper.InterpreterWrapper",
    sizeof(WrapperObject), 0, Py_TPFLAGS_DEFAULT, slots};

PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "_pywrap_tensorflow_interpreter_wrapper", nullptr, -1,
                          functions};

}  // namespace

PyMODINIT_FUNC PyInit__pywrap_tensorflow_interpreter_wrapper() {
  return Guarded([] {
    Owned module = Checked(PyModule_Create(&definition));
    wrapper_type = Checked(PyType_FromSpec(&specification)).release();
    if (PyObject_SetAttrString(module.get(), "InterpreterWrapper",
                               wrapper_type) != 0) {
      throw PythonError();
    }
    return module.release();
  });
}
