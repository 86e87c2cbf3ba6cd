#include "mpiexec/agents/message.h"

#include "mpiexec/fail.h"

#include <string.h>

enum { HEADER_SIZE = offsetof(struct message, payload) };

/* srun holds back a task's output until a line ends. */
static const char trailer = '\n';

void bytes_add(struct bytes *bytes, const void *data, size_t length) {
    if (!length) return;
    if (bytes->length + length > bytes->capacity) {
        bytes->capacity = 2 * (bytes->length + length);
        bytes->data = must_exist(realloc(bytes->data, bytes->capacity));
    }
    memcpy(bytes->data + bytes->length, data, length);
    bytes->length += length;
}

void bytes_add_number(struct bytes *bytes, int32_t number) {
    bytes_add(bytes, &number, sizeof number);
}

void bytes_add_text(struct bytes *bytes, const char *text) {
    bytes_add(bytes, text, strlen(text) + 1);
}

void bytes_add_message(struct bytes *bytes, const struct message *message) {
    bytes_add(bytes, message, HEADER_SIZE);
    bytes_add(bytes, message->payload, message->length);
    bytes_add(bytes, &trailer, 1);
}

void bytes_drop_first(struct bytes *bytes, size_t length) {
    if (!length) return;
    bytes->length -= length;
    memmove(bytes->data, bytes->data + length, bytes->length);
}

void bytes_free(struct bytes *bytes) {
    free(bytes->data);
    *bytes = (struct bytes){0};
}

int64_t message_parse(const char *data, size_t length, struct message *message) {
    if (length < HEADER_SIZE) return MESSAGE_INCOMPLETE;
    memcpy(message, data, HEADER_SIZE);
    if (message->kind >= MESSAGE_KIND_COUNT || message->length > MOST_PAYLOAD)
        return MESSAGE_GARBLED;
    size_t size = (size_t)HEADER_SIZE + message->length + 1;
    if (length < size) return MESSAGE_INCOMPLETE;
    message->payload = data + HEADER_SIZE;
    return data[size - 1] == trailer ? (int64_t)size : MESSAGE_GARBLED;
}

const void *reader_bytes(struct reader *reader, size_t length) {
    reader->has_failed |= length > reader->left;
    if (reader->has_failed) return NULL;
    reader->next += length;
    reader->left -= length;
    return reader->next - length;
}

int32_t reader_number(struct reader *reader, int32_t least, int32_t most) {
    int32_t number = least;
    const void *bytes = reader_bytes(reader, sizeof number);
    if (bytes) memcpy(&number, bytes, sizeof number);
    reader->has_failed |= number < least || number > most;
    return reader->has_failed ? least : number;
}

const char *reader_text(struct reader *reader) {
    const char *text = reader_bytes(reader, strnlen(reader->next, reader->left) + 1);
    return text ? text : "";
}
