/* Many callers, each with a connection of its own and one call in flight. See callers.py.
 *
 *     callers PORT CONNECTIONS SECONDS grpc METHOD_PATH <requests >replies
 *     callers PORT CONNECTIONS SECONDS lines LINES_IN_A_REPLY <requests >replies
 *
 * A request is its size and its bytes. They are sent in turn, round and round. A reply is its
 * request's number, the microseconds at which it was asked and answered, its size and its bytes.
 * All numbers are uint32.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum { MOST_REQUESTS = 1 << 16, MOST_BYTES = 1 << 15, PATIENCE_MS = 30000 };

typedef struct {
    int socket, is_answered;
    nghttp2_session *session; /* NULL for a protocol of lines */
    uint32_t number, asked_at, sent, lines, size;
    uint8_t reply[MOST_BYTES];
} Caller;

static struct { uint32_t size; uint8_t *bytes; } requests[MOST_REQUESTS];
static uint32_t request_count, asked_count, reply_lines;
static const char *method;
static struct timespec started;

static uint32_t microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec - started.tv_sec) * 1000000 + (now.tv_nsec - started.tv_nsec) / 1000;
}

static void put(Caller *caller, const uint8_t *bytes, size_t size) {
    if (size && write(caller->socket, bytes, size) != (ssize_t)size) err(1, "write");
}

static void keep(Caller *caller, const uint8_t *bytes, size_t size) {
    if (caller->size + size > MOST_BYTES) errx(1, "a reply is too long");
    memcpy(caller->reply + caller->size, bytes, size);
    caller->size += size;
}

static ssize_t give_body(nghttp2_session *session, int32_t stream, uint8_t *buffer, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *data) {
    Caller *caller = data;
    size_t left = requests[caller->number].size - caller->sent, size = left < room ? left : room;
    memcpy(buffer, requests[caller->number].bytes + caller->sent, size);
    caller->sent += size;
    if (size == left) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return size;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t size, void *caller) {
    keep(caller, bytes, size);
    return 0;
}

static int on_close(nghttp2_session *session, int32_t stream, uint32_t error, void *caller) {
    ((Caller *)caller)->is_answered = 1;
    return 0;
}

/* The session's waiting frames, in one write. */
static void flush(Caller *caller) {
    static uint8_t frames[4 * MOST_BYTES];
    const uint8_t *frame;
    size_t size = 0;
    for (ssize_t more; (more = nghttp2_session_mem_send(caller->session, &frame)) > 0; size += more)
        memcpy(frames + size, frame, more);
    put(caller, frames, size);
}

#define HEADER(name, value) {(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0}

static void ask(Caller *caller) {
    caller->number = asked_count++ % request_count;
    caller->sent = caller->lines = caller->size = caller->is_answered = 0;
    caller->asked_at = microseconds();
    if (!caller->session) {
        put(caller, requests[caller->number].bytes, requests[caller->number].size);
        return;
    }
    nghttp2_nv headers[] = {
        HEADER(":method", "POST"), HEADER(":scheme", "http"), HEADER(":path", method),
        HEADER(":authority", "localhost"), HEADER("content-type", "application/grpc"),
        HEADER("te", "trailers"),
    };
    nghttp2_data_provider body = {.read_callback = give_body};
    if (nghttp2_submit_request(caller->session, NULL, headers, 6, &body, NULL) < 0)
        errx(1, "a request was not taken");
}

static void receive(Caller *caller) {
    uint8_t bytes[MOST_BYTES];
    ssize_t size = read(caller->socket, bytes, sizeof bytes);
    if (size <= 0) errx(1, "the server hung up");
    if (caller->session) {
        if (nghttp2_session_mem_recv(caller->session, bytes, size) < 0) errx(1, "not HTTP/2");
        return;
    }
    keep(caller, bytes, size);
    for (ssize_t at = 0; at < size; at++) caller->lines += bytes[at] == '\n';
    caller->is_answered = caller->lines >= reply_lines;
}

static void dial(Caller *caller, int port) {
    struct sockaddr_in server = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    caller->socket = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(caller->socket, (struct sockaddr *)&server, sizeof server)) err(1, "connect");
    setsockopt(caller->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (!method) return;
    nghttp2_session_callbacks *callbacks;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_session_client_new(&caller->session, callbacks, caller);
    nghttp2_submit_settings(caller->session, 0, NULL, 0);
}

int main(int count, char **arguments) {
    if (count != 6) errx(2, "see the top of callers.c");
    int connections = atoi(arguments[2]), poller = epoll_create1(0);
    uint32_t end = atof(arguments[3]) * 1e6;
    if (strcmp(arguments[4], "grpc")) reply_lines = atoi(arguments[5]);
    else method = arguments[5];

    for (uint32_t size; fread(&size, 4, 1, stdin); request_count++) {
        if (request_count == MOST_REQUESTS || size > MOST_BYTES) errx(1, "too much to send");
        requests[request_count].size = size;
        if (!fread(requests[request_count].bytes = malloc(size), size, 1, stdin)) err(1, "read");
    }
    Caller *callers = calloc(connections, sizeof(Caller));
    for (int at = 0; at < connections; at++) dial(&callers[at], atoi(arguments[1]));

    clock_gettime(CLOCK_MONOTONIC, &started);
    for (Caller *caller = callers; caller < callers + connections; caller++) {
        struct epoll_event readable = {EPOLLIN, {.ptr = caller}};
        epoll_ctl(poller, EPOLL_CTL_ADD, caller->socket, &readable);
        ask(caller);
        if (caller->session) flush(caller);
    }
    /* Calls in flight at the end are waited for, so that none escapes the tail by starving. */
    for (int busy = connections; busy;) {
        struct epoll_event events[64];
        int ready = epoll_wait(poller, events, 64, PATIENCE_MS);
        if (ready <= 0) errx(1, "the server is silent");
        for (int at = 0; at < ready; at++) {
            Caller *caller = events[at].data.ptr;
            receive(caller);
            if (caller->is_answered) {
                uint32_t head[] = {caller->number, caller->asked_at, microseconds(), caller->size};
                fwrite(head, sizeof head, 1, stdout);
                fwrite(caller->reply, 1, caller->size, stdout);
                caller->is_answered = 0;
                if (head[2] < end) ask(caller);
                else busy--;
            }
            if (caller->session) flush(caller);
        }
    }
}
