#include "proto/message.h"

#include <errno.h>
#include <sys/socket.h>

enum field_kind { END, NUMBER, TEXT, LIST, BYTES };
enum { LENGTH_SIZE = 4, NUMBER_SIZE = 8 };

struct field {
    enum field_kind kind;
    size_t offset;
};

/* clang-format off */
#define N(member) {NUMBER, offsetof(struct message, member)}
#define T(member) {TEXT, offsetof(struct message, member)}
#define L(member) {LIST, offsetof(struct message, member)}
#define B(member) {BYTES, offsetof(struct message, member)}

#define FIELDS(...) (const struct field[]){__VA_ARGS__, {END}}
#define NO_FIELDS (const struct field[]){{END}}

/* A type that is not here is unknown. A new field goes at the end of its message. */
static const struct field *const layouts[UINT8_MAX + 1] = {
    [MSG_STOPPED] = NO_FIELDS,
    [MSG_CLEAN_UP] = NO_FIELDS,
    [MSG_CLEANED_UP] = NO_FIELDS,
    [MSG_RELEASE] = NO_FIELDS,
    [MSG_CHECK_HEALTH] = NO_FIELDS,
    [MSG_AWAIT_LEADER] = NO_FIELDS,
    [MSG_HELLO] = FIELDS(N(hello.protocol), T(hello.version), T(hello.name), T(hello.job_id),
                         T(hello.hosts_digest), T(hello.hosts)),
    [MSG_FINAL] = FIELDS(N(final.status), T(final.cause), T(final.reason), T(final.hint),
                         T(final.report)),
    [MSG_HEARTBEAT] = FIELDS(N(heartbeat.gap_us), N(heartbeat.epoch_us)),
    [MSG_JOB_SPEC] = FIELDS(T(spec.name), T(spec.run_id), L(spec.options), L(spec.program),
                           N(spec.purpose), L(spec.variables), L(spec.defaults),
                           L(spec.host_variables), T(spec.mpi_dir), T(spec.interface),
                           N(spec.has_ranks), T(spec.slot_rule), N(spec.alone),
                           N(spec.rename), T(spec.launcher_name), N(spec.mpi_fingerprint),
                           T(spec.daemon_path), L(spec.host_defaults), N(spec.limits.files),
                           N(spec.limits.locked_memory), N(spec.limits.stack),
                           N(spec.limits.processes), N(spec.members), T(spec.leader_name),
                           T(spec.leader_token), T(spec.snapshot.digest),
                           T(spec.snapshot.identity), N(spec.snapshot.manifest_size),
                           L(spec.sources)),
    [MSG_SYNC_READ] = FIELDS(N(range.offset), N(range.size)),
    [MSG_SYNC_PIECE] = FIELDS(B(piece.bytes), N(piece.age_ms)),
    [MSG_SYNCED] = FIELDS(N(synced.files), T(synced.kept), T(synced.displaced),
                          N(synced.is_shared)),
    [MSG_BUSY] = FIELDS(T(text)),
    [MSG_PEER] = FIELDS(T(text)),
    [MSG_READY] = FIELDS(T(ready.address), N(ready.slots), T(ready.facts), N(ready.echo_port),
                         L(ready.host_info), T(ready.role)),
    [MSG_SETTINGS] = FIELDS(L(settings.daemon), L(settings.variables), L(settings.defaults),
                            T(settings.mpi_name)),
    [MSG_ACK] = FIELDS(N(ack.received), N(ack.echo_us)),
    [MSG_RESUME] = FIELDS(T(resume.name), N(resume.opened_us), N(resume.received)),
    [MSG_HEALTH] = FIELDS(T(text)),
    [MSG_JOB_STATE] = FIELDS(N(record.leader_id), T(record.leader_place), N(record.launches),
                             N(record.next_attempt), N(record.restarts), N(record.used_ms),
                             N(record.hosts), N(record.leader_seat), N(record.seat),
                             N(record.seat_slots), N(record.leader_is_gone),
                             N(record.heard_ms_ago)),
    [MSG_TRY_PEERS] = FIELDS(L(list)),
    [MSG_PEERS_TRIED] = FIELDS(L(list)),
    [MSG_LAUNCH] = FIELDS(L(list)),
    [MSG_DAEMON] = FIELDS(T(daemon.host), T(daemon.command)),
    [MSG_DAEMON_ENDED] = FIELDS(T(text)),
    [MSG_PLACE] = FIELDS(T(place.world), T(place.layout), N(place.host)),
    [MSG_MPI_JOINED] = FIELDS(N(join.rank), N(join.joins), N(join.protocol)),
    [MSG_MPI_LEFT] = FIELDS(N(join.rank), N(join.joins)),
    [MSG_FENCE] = FIELDS(B(bytes)),
    [MSG_FENCE_TAKEN] = NO_FIELDS,
    [MSG_PLACED] = FIELDS(N(placed.rank), T(placed.address), N(placed.free_port)),
    [MSG_GO] = FIELDS(N(go.attempt), N(go.ranks), N(go.group_rank), N(go.groups), T(go.master_address),
                      N(go.master_port), N(go.window), L(go.program), N(go.is_helper),
                      L(go.variables), N(go.first_in_role), N(go.role_ranks)),
    [MSG_RANK_STARTED] = FIELDS(N(started.rank), N(started.pid)),
    [MSG_DATA] = FIELDS(N(data.rank), N(data.stream), B(data.bytes)),
    [MSG_CREDIT] = FIELDS(N(credit.rank), N(credit.stream), N(credit.bytes)),
    [MSG_SIGNAL] = FIELDS(N(number)),
    [MSG_QUERY] = FIELDS(N(query.kind), N(query.samples)),
    [MSG_ANSWER] = FIELDS(T(answer.json), T(answer.problem), T(answer.hint)),
    [MSG_JOB_NAME] = FIELDS(T(job_name.id), T(job_name.leader_token), N(job_name.pid)),
    [MSG_INSPECT] = FIELDS(N(query.kind), N(query.samples)),
    [MSG_INSPECTED] = FIELDS(T(text)),
    [MSG_FAULT] = FIELDS(T(fault.cause), N(fault.status), N(fault.rank), N(fault.at_us),
                         T(fault.reason), T(fault.hint), N(fault.confidence)),
    [MSG_RANK_ENDED] = FIELDS(N(ended.rank), N(ended.wait_status), N(ended.at_us)),
    [MSG_MPI_ENDED] = FIELDS(N(mpi_ended.wait_status), T(mpi_ended.last_words)),
    [MSG_ABORTING] = FIELDS(N(number)),
    [MSG_STOP] = FIELDS(N(number)),
    [MSG_KEEPER] = FIELDS(N(keeper.rank), N(keeper.local_rank), N(keeper.local_ranks)),
    [MSG_RUN] = FIELDS(T(run.directory), T(run.path), L(run.argv), L(run.variables), L(run.defaults),
                       N(run.file_limit), N(run.has_input), T(run.lifeline), T(run.cpus)),
    [MSG_NOT_RUN] = FIELDS(N(number)),
    [MSG_PMIX_SERVE] = FIELDS(T(serve.place.world), T(serve.place.layout), N(serve.place.host),
                              T(serve.host_name), T(serve.folder), L(serve.cpus)),
    [MSG_PMIX_VARIABLES] = FIELDS(N(variables.rank), L(variables.list)),
    [MSG_PMIX_CLIENT] = FIELDS(N(client.rank), N(client.event), N(client.status), T(client.request)),
    [MSG_START] = FIELDS(L(start.options), L(start.program), N(start.purpose), L(start.hosts),
                         N(start.has_sink), T(start.token)),
    [MSG_EVENT] = FIELDS(N(event.kind), N(event.rank), N(event.attempt), N(event.status), T(event.host),
                         B(event.text), N(event.pid)),
};
/* clang-format on */

static bool has_ids(enum message_type type)
{
    return type > MSG_HEARTBEAT;
}

static void store_number(char *at, uint64_t number, size_t size)
{
    for (; size > 0; number >>= 8)
        at[--size] = (char)(number & 0xff);
}

static void put_number(struct buf *out, uint64_t number, size_t size)
{
    char bytes[NUMBER_SIZE];
    store_number(bytes, number, size);
    buf_add(out, bytes, size);
}

static void put_field(struct buf *out, enum field_kind kind, const void *member)
{
    struct span content;
    if (kind == NUMBER) {
        put_number(out, (uint64_t) * (const int64_t *)member, NUMBER_SIZE);
        return;
    }
    if (kind == TEXT) {
        const char *text = *(const char *const *)member;
        content = text ? (struct span){text, strlen(text) + 1} : (struct span){"", 1};
    } else {
        content = *(const struct span *)member;
    }
    put_number(out, content.len, LENGTH_SIZE);
    buf_add(out, content.data, content.len);
}

void message_encode(const struct message *message, struct buf *out)
{
    size_t start = out->len;
    put_number(out, 0, LENGTH_SIZE);
    put_number(out, message->type, 1);
    put_field(out, NUMBER, &message->sent_us);
    if (has_ids(message->type)) {
        put_field(out, NUMBER, &message->attempt_id);
        put_field(out, NUMBER, &message->request_id);
    }
    for (const struct field *field = layouts[message->type]; field && field->kind != END; field++)
        put_field(out, field->kind, (const char *)message + field->offset);

    size_t size = out->len - start - LENGTH_SIZE;
    out->failed |= size > MAX_MESSAGE;
    if (!out->failed)
        store_number(out->data + start, size, LENGTH_SIZE);
}

static bool take(struct span *rest, uint64_t size, struct span *taken)
{
    if (size > rest->len)
        return false;
    *taken = (struct span){rest->data, size};
    *rest = (struct span){rest->data + size, rest->len - size};
    return true;
}

static bool take_number(struct span *rest, size_t size, uint64_t *number)
{
    struct span bytes;
    if (!take(rest, size, &bytes))
        return false;
    *number = 0;
    for (size_t i = 0; i < size; i++)
        *number = *number << 8 | (unsigned char)bytes.data[i];
    return true;
}

static bool take_field(struct span *rest, enum field_kind kind, void *member)
{
    uint64_t size;
    struct span content;
    if (kind == NUMBER)
        return take_number(rest, NUMBER_SIZE, member);
    if (!take_number(rest, LENGTH_SIZE, &size) || !take(rest, size, &content))
        return false;
    if (kind == TEXT) {
        *(const char **)member = content.data;
        return size > 0 && strnlen(content.data, size) == size - 1;
    }
    *(struct span *)member = content;
    return kind == BYTES || size == 0 || content.data[size - 1] == '\0';
}

ssize_t message_decode(struct message *message, struct span bytes)
{
    uint64_t size;
    uint64_t type;
    struct span body;
    if (!take_number(&bytes, LENGTH_SIZE, &size))
        return 0;
    if (size > MAX_MESSAGE)
        return -1;
    if (!take(&bytes, size, &body))
        return 0;
    if (!take_number(&body, 1, &type))
        return -1;

    memset(message, 0, sizeof *message);
    message->type = layouts[type] ? (enum message_type)type : MSG_UNKNOWN;
    if (!take_field(&body, NUMBER, &message->sent_us) ||
        (has_ids(message->type) && !(take_field(&body, NUMBER, &message->attempt_id) &&
                                     take_field(&body, NUMBER, &message->request_id))))
        return -1;
    for (const struct field *field = layouts[type]; field && field->kind != END; field++)
        if (!take_field(&body, field->kind, (char *)message + field->offset))
            return -1;
    return (ssize_t)(LENGTH_SIZE + size); /* any more fields are a later version's */
}

int message_send(int fd, const struct message *message)
{
    struct buf frame = {0};
    message_encode(message, &frame);
    int rc = frame.failed ? -1 : 0;
    for (size_t at = 0; rc == 0 && at < frame.len;) {
        ssize_t sent = send(fd, frame.data + at, frame.len - at, MSG_NOSIGNAL);
        if (sent >= 0)
            at += (size_t)sent;
        else if (errno != EINTR)
            rc = -1;
    }
    buf_free(&frame);
    return rc;
}

static bool receive_exactly(int fd, struct buf *out, size_t size)
{
    while (size > 0) {
        char *end = buf_reserve(out, size);
        ssize_t got = end ? recv(fd, end, size, 0) : 0;
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        if (got > 0) {
            buf_grew(out, (size_t)got);
            size -= (size_t)got;
        }
    }
    return true;
}

int message_receive(int fd, struct message *message, struct buf *storage)
{
    uint64_t size;
    buf_truncate(storage, 0);
    if (!receive_exactly(fd, storage, LENGTH_SIZE))
        return -1;
    struct span header = buf_span(storage);
    bool whole = take_number(&header, LENGTH_SIZE, &size) && size <= MAX_MESSAGE &&
                 receive_exactly(fd, storage, size);
    return whole && message_decode(message, buf_span(storage)) > 0 ? 0 : -1;
}
