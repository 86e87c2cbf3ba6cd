/* Python's own way to its frames needs the interpreter's lock, which a thread that is stuck in MPI
 * may hold, and it can run finalizers. But a thread's frames stay as they are while it is here. So
 * this reads them directly, and calls only functions that change nothing. */
#include "job/diagnosis/python_frames.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

enum { NONE = -1, FIRST_MINOR_VERSION = 8, OBJECT_TYPE = 8, REFERENCE_TAGS = 3 };

/* Offsets on 64-bit machines, from each version's headers. */
static const struct layout {
    int thread_frame, indirection;   /* 3.11 and 3.12 go through a _PyCFrame */
    int previous, code, instruction; /* in a frame, which before 3.11 is an object */
    int file, instructions;          /* in a code object */
} layouts[] = {
    {24, NONE, 24, 32, NONE, 104, NONE}, /* 3.8 */
    {24, NONE, 24, 32, NONE, 104, NONE}, /* 3.9 */
    {24, NONE, 24, 32, NONE, 104, NONE}, /* 3.10 */
    {56, 8, 48, 32, 56, 112, 184},       /* 3.11 */
    {56, 0, 8, 0, 56, 112, 192},         /* 3.12 */
    {72, NONE, 8, 0, 56, 112, 200},      /* 3.13 */
    {72, NONE, 8, 0, 56, 112, 208},      /* 3.14 */
};

static const struct layout *layout;

static struct {
    const char *(*Py_GetVersion)(void);
    const void *(*PyGILState_GetThisThreadState)(void);
    int (*PyFrame_GetLineNumber)(const void *frame);
    int (*PyCode_Addr2Line)(const void *code, int offset);
    ssize_t (*PyUnicode_AsWideChar)(const void *text, wchar_t *letters, ssize_t capacity);
    const void *PyCode_Type, *PyUnicode_Type;
} python;

#define FIND(name) (python.name = dlsym(RTLD_DEFAULT, #name))

const void *python_find(void) {
    if (!FIND(Py_GetVersion) || !FIND(PyGILState_GetThisThreadState) ||
        !FIND(PyFrame_GetLineNumber) || !FIND(PyCode_Addr2Line) || !FIND(PyUnicode_AsWideChar) ||
        !FIND(PyCode_Type) || !FIND(PyUnicode_Type)) {
        dlerror(); /* it is not the program's */
        return NULL;
    }
    const char *version = python.Py_GetVersion();
    /* These builds have longer headers in their objects. */
    if (strstr(version, "free-threading") || strncmp(version, "3.", 2) != 0) return NULL;
    size_t row = strtoul(version + 2, NULL, 10) - FIRST_MINOR_VERSION;
    if (row >= ARRAY_LENGTH(layouts) || sizeof(void *) != 8) return NULL;
    layout = &layouts[row];
    return python.PyCode_Addr2Line;
}

static const char *field(const void *base, int offset) {
    return base && offset != NONE ? *(const char **)address_add(base, offset) : base;
}

void python_frames_begin(struct python_frame *frame) {
    const void *thread = python.PyGILState_GetThisThreadState();
    frame->next = field(field(thread, layout->thread_frame), layout->indirection);
}

static int line_of(const void *frame, const char *code) {
    if (layout->instruction == NONE) return python.PyFrame_GetLineNumber(frame);
    const char *first = code + layout->instructions;
    return python.PyCode_Addr2Line(code, (int)(field(frame, layout->instruction) - first));
}

/* The interpreter has frames of its own too, without code or without lines. */
static bool read_frame(const void *at, struct python_frame *frame) {
    const char *code = (char *)((uintptr_t)field(at, layout->code) & ~(uintptr_t)REFERENCE_TAGS);
    if (field(code, OBJECT_TYPE) != python.PyCode_Type) return false;
    const char *file = field(code, layout->file);
    if (field(file, OBJECT_TYPE) != python.PyUnicode_Type) return false;
    ssize_t length = python.PyUnicode_AsWideChar(file, frame->file, ARRAY_LENGTH(frame->file) - 1);
    frame->file[max64(length, 0)] = L'\0';
    frame->line = line_of(at, code);
    return frame->line > 0 && wcscmp(frame->file, L"<shim>") != 0;
}

bool python_frames_step(struct python_frame *frame) {
    for (const void *at; (at = frame->next);) {
        frame->next = field(at, layout->previous);
        if (read_frame(at, frame)) return true;
    }
    return false;
}
