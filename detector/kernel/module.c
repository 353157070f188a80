/* unbake._kernel: the Python interface to the kernel. engine.py describes its methods. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <string.h>

#include "kernel.h"

/* Bytes. For a shorter body, releasing the GIL and waiting to get it back takes longer than the work. */
enum { UNLOCK_FROM = 1 << 17 };

#define UNLOCKED_IF_LARGE(span, work)                                                             \
    do {                                                                                          \
        PyThreadState *saved = span.end - span.start >= UNLOCK_FROM ? PyEval_SaveThread() : NULL; \
        work;                                                                                     \
        if (saved) PyEval_RestoreThread(saved);                                                   \
    } while (0)

typedef struct {
    PyObject_HEAD
    Model model;
    Py_buffer buffers[TABLE_COUNT];
    int buffer_count;
} Kernel;

/* Only `bytes` will do: it cannot change while the lock is released. */
static bool span_of(PyObject *bytes, Span *span) {
    char *data;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(bytes, &data, &size) < 0) return false;
    *span = (Span){(const uint8_t *)data, (const uint8_t *)data + size};
    return true;
}

/* Fills a new tuple with new references. Any of them may be NULL. Py_BuildValue costs three times as much. */
static PyObject *filled(PyObject *tuple, PyObject **items, int count) {
    for (int i = 0; i < count; i++) {
        if (!items[i]) Py_CLEAR(tuple);
        if (tuple) PyTuple_SetItem(tuple, i, items[i]);
        else Py_XDECREF(items[i]);
    }
    return tuple;
}

static PyObject *tuple_of(PyObject **items, int count) { return filled(PyTuple_New(count), items, count); }

/* engine.Survey */
static PyStructSequence_Field survey_fields[] = {
    {"utf8_characters", NULL}, {"utf8_variety", NULL}, {"utf8_errors", NULL}, {"read_to_end", NULL},
    {"has_controls", NULL},    {"has_shifts", NULL},   {"may_declare", NULL}, {NULL, NULL},
};
enum { SURVEY_FIELDS = sizeof survey_fields / sizeof *survey_fields - 1 };
static PyStructSequence_Desc survey_description = {"unbake._kernel.Survey", NULL, survey_fields, SURVEY_FIELDS};
static PyTypeObject *survey_type;

static PyObject *kernel_survey(Kernel *self, PyObject *argument) {
    Span body;
    Survey survey;
    if (!span_of(argument, &body)) return NULL;
    UNLOCKED_IF_LARGE(body, survey = survey_body(&self->model, body));
    PyObject *fields[] = {
        PyLong_FromLong(survey.utf8_characters), PyLong_FromLong(survey.utf8_variety),
        PyLong_FromLong(survey.utf8_errors),     PyBool_FromLong(survey.read_to_end),
        PyBool_FromLong(survey.has_controls),    PyBool_FromLong(survey.has_shifts),
        PyBool_FromLong(survey.may_declare),
    };
    return filled(PyStructSequence_New(survey_type), fields, SURVEY_FIELDS);
}

static PyObject *integer_of(NumberSet set) {
    if (!set.high) return PyLong_FromUnsignedLongLong(set.low);
    char digits[33];
    for (int i = 0; i < 32; i++) digits[31 - i] = "0123456789abcdef"[(i < 16 ? set.low : set.high) >> i % 16 * 4 & 15];
    digits[32] = 0;
    return PyLong_FromString(digits, NULL, 16);
}

static PyObject *answers_of(const Ranking *ranking) {
    PyObject *answers[MAX_ENCODINGS];
    for (int i = 0; i < ranking->count; i++) {
        const Answer *answer = &ranking->answers[i];
        PyObject *fields[] = {PyLong_FromLong(answer->cost), PyLong_FromLong(answer->encoding),
                              PyLong_FromLong(answer->language), integer_of(answer->members)};
        answers[i] = tuple_of(fields, 4);
    }
    return tuple_of(answers, ranking->count);
}

static PyObject *evidence_of(const Sample *sample) {
    Py_ssize_t size = MAX(sample->count - 1, 0);
    for (int i = 0; i < sample->count; i++) size += sample->words[i].length;
    PyObject *evidence = PyBytes_FromStringAndSize(NULL, size);
    char *at = evidence ? PyBytes_AsString(evidence) : NULL;
    for (int i = 0; at && i < sample->count; i++) {
        if (i) *at++ = ' ';
        memcpy(at, sample->words[i].data, (size_t)sample->words[i].length);
        at += sample->words[i].length;
    }
    return evidence;
}

static PyObject *kernel_rank(Kernel *self, PyObject *const *arguments, Py_ssize_t count) {
    Span body, hint_bytes;
    Hints hints;
    Ranking ranking;
    if (count != 3) return PyErr_Format(PyExc_TypeError, "rank takes a body, hints and its validity as UTF-8");
    if (!span_of(arguments[0], &body) || !span_of(arguments[1], &hint_bytes)) return NULL;
    if (hint_bytes.end - hint_bytes.start != sizeof hints) return PyErr_Format(PyExc_ValueError, "wrong size of hints");
    long utf8 = PyLong_AsLong(arguments[2]);
    if (utf8 < NOT_UTF8 || utf8 > SOUND_UTF8) return PyErr_Format(PyExc_ValueError, "no such validity as UTF-8");
    memcpy(&hints, hint_bytes.start, sizeof hints);
    UNLOCKED_IF_LARGE(body, rank_body(&self->model, body, &hints, (Utf8Validity)utf8, &ranking));
    PyObject *fields[] = {answers_of(&ranking), PyLong_FromLong(ranking.noise_cost), evidence_of(&ranking.sample),
                          PyBool_FromLong(ranking.settled)};
    return tuple_of(fields, 4);
}

static PyObject *kernel_misfit(Kernel *self, PyObject *arguments) {
    PyObject *bytes;
    Span sample;
    uint8_t encoding, language, letter_cost;
    if (!PyArg_ParseTuple(arguments, "Obbb", &bytes, &encoding, &language, &letter_cost) || !span_of(bytes, &sample))
        return NULL;
    if (encoding >= self->model.encoding_count || language >= self->model.language_count)
        return PyErr_Format(PyExc_ValueError, "no such encoding or language");
    return PyLong_FromLongLong(misfit(&self->model, sample, encoding, language, letter_cost));
}

static PyObject *kernel_text_costs(Kernel *self, PyObject *argument) {
    Span words;
    int64_t totals[MAX_LANGUAGES], length;
    if (!span_of(argument, &words)) return NULL;
    UNLOCKED_IF_LARGE(words, length = text_costs(&self->model, words, totals));
    PyObject *costs[MAX_LANGUAGES];
    for (int i = 0; i < self->model.language_count; i++) costs[i] = PyLong_FromLongLong(totals[i]);
    PyObject *fields[] = {tuple_of(costs, self->model.language_count), PyLong_FromLongLong(length)};
    return tuple_of(fields, 2);
}

static PyObject *kernel_language(Kernel *self, PyObject *const *arguments, Py_ssize_t count) {
    Span text, hint_bytes;
    LanguageHints hints;
    if (count != 3) return PyErr_Format(PyExc_TypeError, "language takes a text, hints and an encoding");
    if (!span_of(arguments[0], &text) || !span_of(arguments[1], &hint_bytes)) return NULL;
    if (hint_bytes.end - hint_bytes.start != sizeof hints) return PyErr_Format(PyExc_ValueError, "wrong size of hints");
    memcpy(&hints, hint_bytes.start, sizeof hints);
    long encoding = PyLong_AsLong(arguments[2]);
    if (encoding < 0 || encoding >= self->model.encoding_count) return PyErr_Format(PyExc_ValueError, "no such encoding");
    return PyLong_FromLong(best_language(&self->model, (int)encoding, text, &hints));
}

static PyObject *kernel_visible_bytes(Kernel *self, PyObject *argument) {
    Span body;
    uint8_t text[MAX_VISIBLE];
    size_t length, limit = (size_t)self->model.tuning.visible_bytes;
    if (!span_of(argument, &body)) return NULL;
    UNLOCKED_IF_LARGE(body, length = visible_bytes(&self->model, body, text, limit));
    return PyBytes_FromStringAndSize((const char *)text, (Py_ssize_t)length);
}

static PyObject *kernel_with_blank_comments(Kernel *self, PyObject *argument) {
    Span page;
    if (!span_of(argument, &page)) return NULL;
    Span comment = next_non_ascii_comment(self->model.scan, page);
    if (comment.start == page.end) return Py_NewRef(argument);
    PyObject *copy = PyBytes_FromStringAndSize(NULL, page.end - page.start);
    if (!copy) return NULL;
    char *data = memcpy(PyBytes_AsString(copy), page.start, (size_t)(page.end - page.start));
    for (; comment.start < page.end; comment = next_non_ascii_comment(self->model.scan, (Span){comment.end, page.end}))
        memset(data + (comment.start - page.start), ' ', (size_t)(comment.end - comment.start));
    return copy;
}

static PyObject *kernel_has_forms_or_frames(Kernel *self, PyObject *argument) {
    Span page;
    return span_of(argument, &page) ? PyBool_FromLong(has_forms_or_frames(self->model.scan, page)) : NULL;
}

static bool load(Kernel *self, PyObject *arguments) {
    PyObject *views, *tuning_bytes;
    int english, use_vectors = 1;
    Span tables[TABLE_COUNT], tuning;
    if (!PyArg_ParseTuple(arguments, "O!Si|p", &PyTuple_Type, &views, &tuning_bytes, &english, &use_vectors))
        return false;
    for (int i = 0; i < TABLE_COUNT; i++) {
        Py_buffer *buffer = &self->buffers[i];
        PyObject *view = PyTuple_GetItem(views, i);
        if (!view || PyObject_GetBuffer(view, buffer, PyBUF_SIMPLE) < 0) return false;
        self->buffer_count++;
        tables[i] = (Span){buffer->buf, (const uint8_t *)buffer->buf + buffer->len};
    }
    if (!span_of(tuning_bytes, &tuning)) return false;
    const char *problem = load_model(&self->model, tables, tuning, english, use_vectors);
    if (problem) PyErr_Format(PyExc_ValueError, "unbake's model is damaged: %s", problem);
    return !problem;
}

static PyObject *kernel_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    PyObject *self = PyType_GenericAlloc(type, 0);
    if (self && !load((Kernel *)self, arguments)) Py_CLEAR(self);
    return self;
}

static void kernel_dealloc(Kernel *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    for (int i = 0; i < self->buffer_count; i++) PyBuffer_Release(&self->buffers[i]);
    PyObject_Free(self);
    Py_DECREF(type);
}

#define METHOD(name, flags) {#name, (PyCFunction)(void (*)(void))kernel_##name, flags, NULL}
static PyMethodDef methods[] = {
    METHOD(survey, METH_O),
    METHOD(rank, METH_FASTCALL),
    METHOD(misfit, METH_VARARGS),
    METHOD(language, METH_FASTCALL),
    METHOD(text_costs, METH_O),
    METHOD(visible_bytes, METH_O),
    METHOD(with_blank_comments, METH_O),
    METHOD(has_forms_or_frames, METH_O),
    {0},
};
static PyType_Slot slots[] = {{Py_tp_new, kernel_new}, {Py_tp_dealloc, kernel_dealloc}, {Py_tp_methods, methods}, {0}};
static PyType_Spec spec = {"unbake._kernel.Kernel", sizeof(Kernel), 0, Py_TPFLAGS_DEFAULT, slots};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "unbake._kernel", .m_size = -1};

PyMODINIT_FUNC PyInit__kernel(void) {
    if (!(survey_type = PyStructSequence_NewType(&survey_description))) return NULL;
    PyObject *module = PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
    if (module) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED); /* A kernel never changes once it is made. */
#endif
    PyObject *type = module ? PyType_FromSpec(&spec) : NULL;
    if (!type || PyModule_AddObjectRef(module, "Kernel", type) < 0 ||
        PyModule_AddStringConstant(module, "VECTORS", choose_scanner(true)->name) < 0)
        Py_CLEAR(module);
    Py_XDECREF(type);
    return module;
}
