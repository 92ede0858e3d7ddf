/* Native launches from Python. The usual one from Triton runs without a line of Python: that alone
 * would cost as much as Triton's own dispatch. Whatever is unusual goes to Python's launcher, which
 * also words all errors, and comes back packed.
 *
 * Python's functions are declared here, so that one build serves every version and needs no
 * headers. All are in the stable ABI of 3.12, and 3.11 exports them too. */
#include "../src/launch.h"

#include <alloca.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

typedef struct PyObject PyObject;
typedef struct {
  const char *name;
  PyObject *(*function)(PyObject *, PyObject *const *, ssize_t);
  int flags;
  const char *doc;
} PyMethodDef;
enum { METH_FASTCALL = 0x80 };

extern PyObject _Py_NoneStruct;
void Py_IncRef(PyObject *);
void Py_DecRef(PyObject *);
char *PyBytes_AsString(PyObject *);
PyObject *PyCFunction_NewEx(PyMethodDef *, PyObject *self, PyObject *module);
int PyErr_CheckSignals(void);
void PyErr_Clear(void);
int PyErr_ExceptionMatches(PyObject *);
PyObject *PyErr_Occurred(void);
int PyErr_SetInterruptEx(int);
extern PyObject *PyExc_Exception;
void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *);
double PyFloat_AsDouble(PyObject *);
PyObject *PyList_GetItem(PyObject *, ssize_t);
long long PyLong_AsLongLong(PyObject *);
PyObject *PyObject_CallFunction(PyObject *, const char *format, ...);
PyObject *PyObject_GetAttr(PyObject *, PyObject *name);
int PyObject_IsTrue(PyObject *);
PyObject *PyObject_Vectorcall(PyObject *, PyObject *const *, size_t, PyObject *keywords);
PyObject *PyObject_VectorcallMethod(PyObject *name, PyObject *const *, size_t, PyObject *keywords);
PyObject *PyUnicode_InternFromString(const char *);

/* The items of the list that is the function's `self`, and the places in Triton's call. */
enum { PLAN, GENERAL_LAUNCH, RAISE_FAILURE };
enum { ENTER_HOOK = 7, EXIT_HOOK, FIRST_ARGUMENT };

/* Packed by fast_launch.py. */
struct plan {
  triton_riscv_function *function;
  char threads_variable[8]; /* The plan holds while TRITON_RISCV_THREADS is this. */
  int32_t threads, argument_count, slot_count;
  struct slot {
    uint16_t place;
    char kind; /* '*' for a pointer, 'i' or 'f' */
    uint8_t bits;
  } slots[];
};

static PyObject *calls, *is_cpu, *data_ptr;

static bool signal_handler_raises(void *thread_state) {
  PyEval_RestoreThread(thread_state);
  bool raised = PyErr_CheckSignals() < 0;
  PyEval_SaveThread();
  return raised;
}

/* Releases the GIL meanwhile. An interrupted launch leaves the handler's exception set. */
triton_riscv_status triton_riscv_launch_from_python(const struct packed_launch *launch) {
  triton_riscv_interruption how = {signal_handler_raises, PyEval_SaveThread(),
                                   PyErr_SetInterruptEx};
  triton_riscv_status status = triton_riscv_launch_interruptibly(launch, &how);
  PyEval_RestoreThread(how.data);
  return status;
}

/* 1, 0, or -1 after an exception. */
static int truth_of(PyObject *object, PyObject *attribute) {
  PyObject *value = PyObject_GetAttr(object, attribute);
  int truth = value ? PyObject_IsTrue(value) : -1;
  Py_DecRef(value);
  return truth;
}

static bool is_idle(PyObject *hook) { return hook == &_Py_NoneStruct || !truth_of(hook, calls); }

static bool read_integer(PyObject *value, int bits, uint64_t *slot) {
  long long number = PyLong_AsLongLong(value);
  if (number == -1 && PyErr_Occurred())
    return false;
  *slot = bits == 64 ? (uint64_t)number : number & ((1ULL << bits) - 1);
  return bits == 64 || (-(1LL << (bits - 1)) <= number && number < 1LL << bits);
}

static bool read_float(PyObject *value, int bits, uint64_t *slot) {
  double wide = PyFloat_AsDouble(value);
  float single = wide;
  *slot = 0;
  memcpy(slot, bits == 64 ? (void *)&wide : &single, bits / 8);
  return wide != -1 || !PyErr_Occurred();
}

static bool read_address(PyObject *tensor, uint64_t *slot) {
  if (truth_of(tensor, is_cpu) != 1)
    return false;
  PyObject *address = PyObject_VectorcallMethod(data_ptr, &tensor, 1, NULL);
  bool done = address && read_integer(address, 64, slot);
  Py_DecRef(address);
  return done;
}

/* Returns the launch's status, or -1 if the call is not the usual one. */
static int try_launch(const struct plan *plan, PyObject *const *call, ssize_t count) {
  const char *threads = getenv("TRITON_RISCV_THREADS");
  if (!plan->function || count != FIRST_ARGUMENT + plan->argument_count ||
      strcmp(threads ? threads : "", plan->threads_variable) || !is_idle(call[ENTER_HOOK]) ||
      !is_idle(call[EXIT_HOOK]))
    return -1;

  struct packed_launch *packed = alloca(sizeof *packed + plan->slot_count * sizeof(uint64_t));
  packed->function = plan->function;
  packed->threads = plan->threads;
  for (int axis = 0; axis < 3; axis++) {
    uint64_t extent;
    if (!read_integer(call[axis], 64, &extent) || extent > INT32_MAX)
      return -1;
    packed->grid[axis] = extent;
  }
  uint64_t *arguments = packed->arguments;
  for (int i = 0; i < plan->slot_count; i++) {
    struct slot slot = plan->slots[i];
    PyObject *value = call[FIRST_ARGUMENT + slot.place];
    if (!(slot.kind == '*'   ? read_address(value, &arguments[i])
          : slot.kind == 'f' ? read_float(value, slot.bits, &arguments[i])
                             : read_integer(value, slot.bits, &arguments[i])))
      return -1;
  }
  return triton_riscv_launch_from_python(packed);
}

static PyObject *launch(PyObject *self, PyObject *const *call, ssize_t count) {
  PyObject *plan = PyList_GetItem(self, PLAN);
  Py_IncRef(plan); /* Another thread may replace it meanwhile. */
  int status = try_launch((const struct plan *)PyBytes_AsString(plan), call, count);
  Py_DecRef(plan);
  if (status == TRITON_RISCV_OK) {
    Py_IncRef(&_Py_NoneStruct);
    return &_Py_NoneStruct;
  }
  if (status == TRITON_RISCV_INTERRUPTED)
    return NULL;
  if (status > 0)
    return PyObject_CallFunction(PyList_GetItem(self, RAISE_FAILURE), "i", status);
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
    return NULL; /* Such as Ctrl-C. */
  PyErr_Clear();
  return PyObject_Vectorcall(PyList_GetItem(self, GENERAL_LAUNCH), call, count, NULL);
}

PyObject *triton_riscv_make_fast_launch(PyObject *self) {
  static PyMethodDef definition = {"launch", launch, METH_FASTCALL, NULL};
  if (!calls) {
    calls = PyUnicode_InternFromString("calls");
    is_cpu = PyUnicode_InternFromString("is_cpu");
    data_ptr = PyUnicode_InternFromString("data_ptr");
  }
  return PyCFunction_NewEx(&definition, self, NULL);
}
