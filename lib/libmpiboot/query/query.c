#include "query/query.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "sys/socket.h"
#include "view/view.h"

#include <inttypes.h>
#include <poll.h>

/* A supervisor has shorter limits for all that it waits for, so these are for one that is stuck. */
enum {
    STATUS_MEETING_MS = 900,
    MEETING_MS = 5000,
    STATUS_MS = 5000,
    STACKS_MS = 30000, /* beyond the samples */
    STARTING_POLL_MS = 2,
    JOBS_SHOWN = 6,
};

#define HINT_SILENT "it may be suspended; kill -CONT resumes it"

struct mpiboot_snapshot {
    char *json, *text;
    size_t jobs;
};

/* Consumes `json`. */
static int snapshot_new(mpiboot_snapshot **out, enum query_kind kind, json_t *json,
                        mpiboot_error **err)
{
    struct buf text = {0};
    mpiboot_snapshot *snapshot = malloc(sizeof *snapshot);
    if (kind == QUERY_STATUS)
        view_status(json, &text);
    else
        view_stacks(json, VIEW_WIDTH, &text);
    size_t jobs = kind == QUERY_STATUS ? json_array_size(json_object_get(json, "jobs")) : 1;
    mpiboot_snapshot made = {js_finish(json, JSON_ENSURE_ASCII), buf_take(&text), jobs};
    if (snapshot && made.json && made.text) {
        *snapshot = made;
        *out = snapshot;
        return MPIBOOT_OK;
    }
    free(snapshot);
    free(made.json);
    free(made.text);
    return fail_nomem(err);
}

static int fail_silent(const struct client *client, mpiboot_error **err)
{
    return fail(err, MPIBOOT_E_TIMEOUT, HINT_SILENT,
                "the job's supervisor on this host, process %" PRId64 ", does not answer",
                (int64_t)unix_peer(client->fd).pid);
}

static int fail_ended(mpiboot_error **err)
{
    return fail_invalid(err, NULL, "the job has ended");
}

static json_t *status_of_silent(const struct client *client)
{
    return json_pack("{ss ss sn ss s[] s[]}", "id", client->id, "state", "unknown", "attempt",
                     "detail", "Its supervisor on this host does not answer: " HINT_SILENT ".",
                     "hosts", "ranks");
}

/* A job that ends before it answers is left out. */
static int status_of(mpiboot_snapshot **out, const struct clients *clients, mpiboot_error **err)
{
    int64_t deadline = deadline_in(STATUS_MS);
    json_t *jobs = json_array();
    for (size_t i = 0; i < clients->count; i++)
        client_ask(&clients->of[i], (struct query){QUERY_STATUS});
    for (size_t i = 0; i < clients->count; i++) {
        struct client *client = &clients->of[i];
        struct message message;
        int got = client->is_silent ? 0 : client_receive(client, &message, deadline);
        if (client->unread.failed) {
            js_push(&jobs, NULL);
        } else if (got == 0 || (got > 0 && message.type == MSG_ANSWER)) {
            json_t *job = got ? json_loads(message.answer.json, 0, NULL) : status_of_silent(client);
            js_push(&jobs, job);
            if (jobs && json_object_set_new(job, "pid", json_integer(client->pid)) < 0)
                js_push(&jobs, NULL);
        }
    }
    return snapshot_new(out, QUERY_STATUS,
                        json_pack("{si so}", "version", SNAPSHOT_VERSION, "jobs", jobs), err);
}

static int stacks_of(mpiboot_snapshot **out, struct client *client, int64_t samples,
                     mpiboot_error **err)
{
    struct message message;
    client_ask(client, (struct query){QUERY_STACKS, samples});
    int got = client_receive(client, &message, now_ms() + samples * SAMPLE_MS + STACKS_MS);
    if (client->unread.failed)
        return fail_nomem(err);
    if (got == 0)
        return fail_silent(client, err);
    if (got < 0 || message.type != MSG_ANSWER)
        return fail_ended(err);
    if (*message.answer.problem)
        return fail(err, MPIBOOT_E_REFUSED, message.answer.hint, "%s", message.answer.problem);
    return snapshot_new(out, QUERY_STACKS, json_loads(message.answer.json, 0, NULL), err);
}

static int check_samples(int64_t samples, mpiboot_error **err)
{
    if (samples >= 0 && samples <= MAX_SAMPLES)
        return MPIBOOT_OK;
    return fail_invalid(err, "each takes a quarter of a second; 20 usually show a slow rank",
                        "there can be at most %d samples, not %" PRId64, MAX_SAMPLES, samples);
}

static int fail_none(const char *id, mpiboot_error **err)
{
    return fail_invalid(err,
                        "mpiboot status lists your jobs; run it on one of the job's hosts, in the "
                        "same container and as the same user",
                        "you have no job%s%s running on this host", id ? " " : "", id ? id : "");
}

static int find_one(struct clients *clients, const char *id, mpiboot_error **err)
{
    int rc = clients_find(clients, id, MEETING_MS, err);
    if (rc < 0)
        return rc;
    if (clients->count == 0)
        return fail_none(id, err);
    if (clients->count == 1)
        return clients->of->is_silent ? fail_silent(clients->of, err) : MPIBOOT_OK;

    struct roll jobs = {.shown = JOBS_SHOWN};
    for (size_t i = 0; i < clients->count; i++)
        roll_add(&jobs, "%s (pid %" PRId64 ")", clients->of[i].id, clients->of[i].pid);
    rc = fail_invalid(err, "name one, by its id or its pid", "%zu jobs are running here: %s",
                      clients->count, roll_finish(&jobs));
    buf_free(&jobs.text);
    return rc;
}

int mpiboot_status(mpiboot_snapshot **out, const char *id, mpiboot_error **err)
{
    struct clients clients;
    *out = NULL;
    int rc = clients_find(&clients, id, STATUS_MEETING_MS, err);
    if (rc == MPIBOOT_OK)
        rc = id && !clients.count ? fail_none(id, err) : status_of(out, &clients, err);
    clients_free(&clients);
    return rc;
}

int mpiboot_stacks(mpiboot_snapshot **out, const char *id, int samples, mpiboot_error **err)
{
    struct clients clients = {0};
    *out = NULL;
    int rc = check_samples(samples, err);
    if (rc == MPIBOOT_OK && (rc = find_one(&clients, id, err)) == MPIBOOT_OK)
        rc = stacks_of(out, clients.of, samples, err);
    clients_free(&clients);
    return rc;
}

/* The socket closes when the supervisor exits, which is after all else of the job has gone. */
int mpiboot_stop(const char *id, mpiboot_error **err)
{
    struct clients clients;
    struct message message;
    int rc = find_one(&clients, id, err);
    if (rc == MPIBOOT_OK) {
        client_ask(clients.of, (struct query){QUERY_STOP});
        while (client_receive(clients.of, &message, deadline_in(-1)) > 0)
            if (message.type == MSG_ANSWER && *message.answer.problem)
                rc =
                    fail(err, MPIBOOT_E_REFUSED, message.answer.hint, "%s", message.answer.problem);
        if (clients.of->unread.failed)
            rc = fail_nomem(err);
    }
    clients_free(&clients);
    return rc;
}

/* A supervisor that has only just been started does not listen yet. */
static int reach(struct client *client, const char *token, int alive, mpiboot_error **err)
{
    int64_t deadline = deadline_in(MEETING_MS);
    while (!client_open(client, token)) {
        if (poll(&(struct pollfd){.fd = alive, .events = POLLRDHUP}, 1, STARTING_POLL_MS) > 0)
            return fail_ended(err);
        if (!time_left(deadline))
            return fail(err, MPIBOOT_E_TIMEOUT, NULL, "the job's supervisor takes no queries");
    }
    if (!client_meet(client, deadline))
        return fail_ended(err);
    return client->is_silent ? fail_silent(client, err) : MPIBOOT_OK;
}

int query_own_job(mpiboot_snapshot **out, const char *token, int alive, struct query query,
                  mpiboot_error **err)
{
    struct client client = {.fd = -1};
    *out = NULL;
    int rc = check_samples(query.samples, err);
    if (rc == MPIBOOT_OK && (rc = reach(&client, token, alive, err)) == MPIBOOT_OK)
        rc = query.kind == QUERY_STATUS ? status_of(out, &(struct clients){&client, 1}, err)
                                        : stacks_of(out, &client, query.samples, err);
    client_close(&client);
    if (*out && !(*out)->jobs) {
        mpiboot_snapshot_free(*out);
        *out = NULL;
        return fail_ended(err);
    }
    return rc;
}

const char *mpiboot_snapshot_json(const mpiboot_snapshot *snapshot)
{
    return snapshot->json;
}

const char *mpiboot_snapshot_text(const mpiboot_snapshot *snapshot)
{
    return snapshot->text;
}

size_t mpiboot_snapshot_jobs(const mpiboot_snapshot *snapshot)
{
    return snapshot->jobs;
}

void mpiboot_snapshot_free(mpiboot_snapshot *snapshot)
{
    if (!snapshot)
        return;
    free(snapshot->json);
    free(snapshot->text);
    free(snapshot);
}
