#include "query/client.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/parse.h"
#include "sys/file.h"
#include "sys/socket.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

bool client_open(struct client *client, const char *token)
{
    *client = (struct client){control_connect(token)};
    return client->fd >= 0;
}

void client_close(struct client *client)
{
    fd_close(&client->fd);
    buf_free(&client->unread);
}

void client_ask(const struct client *client, struct query query)
{
    message_send(client->fd, MESSAGE(MSG_QUERY, .query = query)); /* a failure shows as the end */
}

int client_receive(struct client *client, struct message *message, int64_t deadline)
{
    buf_drop(&client->unread, client->taken);
    client->taken = 0;
    ssize_t size;
    while ((size = message_decode(message, buf_span(&client->unread))) == 0) {
        if (poll(&(struct pollfd){.fd = client->fd, .events = POLLIN}, 1, time_left(deadline)) == 0)
            return 0;
        ssize_t got = fd_read(client->fd, &client->unread, 1 << 18);
        if (got == 0 || (got < 0 && !try_again()))
            return -1;
    }
    client->taken = (size_t)max(size, 0);
    return size > 0 ? 1 : -1;
}

bool client_meet(struct client *client, int64_t deadline)
{
    struct message message;
    int got = client_receive(client, &message, deadline);
    client->is_silent = got == 0;
    if (client->is_silent) {
        client->pid = unix_peer(client->fd).pid;
        snprintf(client->id, sizeof client->id, "%" PRId64, client->pid);
    } else if (got > 0 && message.type == MSG_JOB_NAME) {
        client->pid = message.job_name.pid;
        snprintf(client->id, sizeof client->id, "%s", message.job_name.id);
        snprintf(client->leader_token.text, sizeof client->leader_token.text, "%s",
                 message.job_name.leader_token);
    }
    return *client->id;
}

enum fit { FITS_NOT, FITS_START, FITS_PID, FITS_WHOLE };

static enum fit fit_of(const struct client *client, const char *id)
{
    int64_t pid;
    if (!id || streq(client->id, id))
        return FITS_WHOLE;
    if (parse_int(id, 1, INT32_MAX, &pid) && pid == client->pid)
        return FITS_PID;
    return *id && starts_with(client->id, id) ? FITS_START : FITS_NOT;
}

/* Several hosts of one job may share a machine. */
static bool repeats_job(const struct clients *kept, const struct client *client)
{
    for (size_t i = 0; !client->is_silent && i < kept->count; i++)
        if (streq(kept->of[i].leader_token.text, client->leader_token.text))
            return true;
    return false;
}

static int by_pid(const void *a, const void *b)
{
    int64_t first = ((const struct client *)a)->pid;
    int64_t second = ((const struct client *)b)->pid;
    return (first > second) - (first < second);
}

static void keep_best(struct clients *clients, const char *id)
{
    enum fit best = FITS_START;
    for (size_t i = 0; i < clients->count; i++)
        if (*clients->of[i].id)
            best = (enum fit)max(best, fit_of(&clients->of[i], id));
    qsort(clients->of, clients->count, sizeof *clients->of, by_pid);

    struct clients kept = {clients->of};
    for (size_t i = 0; i < clients->count; i++) {
        struct client *client = &clients->of[i];
        if (*client->id && fit_of(client, id) == best && !repeats_job(&kept, client))
            kept.of[kept.count++] = *client;
        else
            client_close(client);
    }
    *clients = kept;
}

int clients_find(struct clients *clients, const char *id, int patience_ms, mpiboot_error **err)
{
    struct strv tokens = {0};
    *clients = (struct clients){0};
    int rc = control_list(&tokens) < 0
                 ? fail_system(err, "cannot look for jobs in /proc/net/unix: %s", strerror(errno))
                 : MPIBOOT_OK;
    if (rc == MPIBOOT_OK &&
        (tokens.failed || !(clients->of = calloc(tokens.count + 1, sizeof *clients->of))))
        rc = fail_nomem(err);
    for (size_t i = 0; rc == MPIBOOT_OK && i < tokens.count; i++) {
        if (client_open(&clients->of[clients->count], tokens.items[i]))
            clients->count++;
        else if (errno == EMFILE || errno == ENFILE)
            rc = fail_system(err, "cannot connect to a job: %s", strerror(errno));
    }
    strv_free(&tokens);
    if (rc < 0)
        return rc;

    int64_t deadline = deadline_in(patience_ms);
    for (size_t i = 0; i < clients->count; i++)
        client_meet(&clients->of[i], deadline);
    keep_best(clients, id);
    return MPIBOOT_OK;
}

void clients_free(struct clients *clients)
{
    for (size_t i = 0; i < clients->count; i++)
        client_close(&clients->of[i]);
    free(clients->of);
}
