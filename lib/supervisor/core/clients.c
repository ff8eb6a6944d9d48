#include "core/clients.h"

#include "base/clock.h"
#include "base/shell.h"
#include "sys/file.h"
#include "sys/socket.h"
#include "view/view.h"

#include <errno.h>
#include <unistd.h>

enum { OUT_OF_FILES_MS = 1000 };

/* A connection has one query. */
struct client {
    struct client *next;
    struct link *link; /* NULL for the caller */
    int64_t id;
    bool has_asked;
    bool awaits_answer;
};

/* There is one in a process. */
static struct {
    struct supervisor *sup;
    struct watch listener;
    struct timer pause;
    struct client *first;
    int64_t last_id;
} clients;

json_t *status_new(const struct supervisor *sup, const char *state, const char *detail)
{
    struct buf program = {0};
    if (sup->config)
        shell_join(&program, strv_items(&sup->config->program));
    json_t *status = xcheck(json_pack(
        "{so ss sn so so so s[] s[]}", "id", js_text(sup->job_id), "state", state, "attempt",
        "seconds", js_seconds(now_ms() - sup->began), "program", js_text(buf_str(&program)),
        "detail", detail ? js_text(detail) : json_null(), "hosts", "ranks"));
    buf_free(&program);
    return status;
}

void say_stacks(const struct supervisor *sup, const json_t *stacks)
{
    struct buf text = {0};
    struct strv lines = {0};
    view_stacks(stacks, VIEW_WIDTH - (int)strlen("mpiboot: "), &text);
    strv_split(&lines, xspan(&text).data, "\n");
    for (size_t i = 0; i < lines.count; i++)
        say(&sup->logger, MPIBOOT_EVENT_INFO, "%s", lines.items[i]);
    strv_free(&lines);
    buf_free(&text);
}

static struct client *add_client(void)
{
    struct client *client = xmalloc(sizeof *client);
    *client = (struct client){clients.first, .id = ++clients.last_id};
    return clients.first = client;
}

static void remove_client(struct client *client)
{
    struct client **at = &clients.first;
    while (*at != client)
        at = &(*at)->next;
    *at = client->next;
    link_close(&client->link);
    free(client);
}

static void answer_caller(const struct answer *answer)
{
    json_t *stacks = json_loads(answer->json ? answer->json : "", 0, NULL);
    if (stacks)
        say_stacks(clients.sup, stacks);
    else
        say(&clients.sup->logger, MPIBOOT_EVENT_WARNING, "no stacks: %s", answer->problem);
    json_decref(stacks);
}

void clients_answer(int64_t request_id, const struct answer *answer)
{
    struct client *client = clients.first;
    while (client && client->id != request_id)
        client = client->next;
    if (!client || !client->awaits_answer)
        return;
    client->awaits_answer = false;
    if (client->link) {
        link_send(client->link, MESSAGE(MSG_ANSWER, .answer = *answer));
    } else {
        answer_caller(answer);
        remove_client(client);
    }
}

/* For a supervisor that has no leader to ask: one that has yet to join, or runs plain mpirun. */
static void answer_alone(struct supervisor *sup, int64_t id, int64_t kind)
{
    bool is_plain = sup->config && config_flag(sup->config, OPT_PLAIN_SSH);
    bool is_worker = !sup->hosts || (sup->hosts->joined && !hosts_is_leader(sup->hosts));
    if (kind == QUERY_STOP) {
        supervisor_act_on(sup, SIGTERM);
    } else if (kind == QUERY_STACKS) {
        clients_answer(id,
                       &(struct answer){
                           .problem = is_plain ? "with --plain-ssh, mpiboot does not see the ranks"
                                               : "this host has not joined the job",
                           .hint = is_plain ? "leave --plain-ssh out" : "see mpiboot status"});
    } else if (kind == QUERY_STATUS) {
        bool knows_leader = is_worker && sup->hosts;
        json_t *status = status_new(sup, is_plain ? "running" : "waiting",
                                    is_plain ? "With --plain-ssh, mpiboot does not see the ranks."
                                    : is_worker ? "This host has not reached the job's leader."
                                                : NULL);
        if (knows_leader)
            json_object_set_new(status, "hosts",
                                json_pack("[{so ss}]", "name",
                                          js_text(mpiboot_hosts_leader(sup->hosts)), "state",
                                          "awaited"));
        char *text = xcheck(js_finish(status, JSON_COMPACT));
        clients_answer(id, &(struct answer){text});
        free(text);
    }
}

static void ask(int64_t id, struct query query)
{
    struct supervisor *sup = clients.sup;
    if (sup->finished)
        return;
    if (query.kind == QUERY_STOP)
        guard_expect_end(0);
    if (sup->role->on_query)
        sup->role->on_query(sup->role_arg, MESSAGE(MSG_QUERY, .request_id = id, .query = query));
    else
        answer_alone(sup, id, query.kind);
}

static void on_message(void *arg, const struct message *message)
{
    struct client *client = arg;
    const struct query *query = &message->query;
    if (message->type != MSG_QUERY || client->has_asked || query->kind < 0 ||
        query->kind > QUERY_STOP)
        return;
    client->has_asked = client->awaits_answer = true;
    ask(client->id, *query);
}

static void on_end(void *arg, enum link_end how)
{
    (void)how;
    struct client *client = arg;
    int64_t open_query = client->awaits_answer ? client->id : 0;
    remove_client(client);
    if (open_query)
        ask(open_query, (struct query){QUERY_CANCEL});
}

static void resume(void *unused)
{
    (void)unused;
    watch_set(&clients.listener, EPOLLIN);
}

static void on_connection(void *arg)
{
    static const struct link_owner owner = {on_message, on_end};
    struct supervisor *sup = arg;
    int fd = unix_accept(clients.listener.fd);
    if (fd < 0 && !try_again()) { /* the listener would stay readable */
        watch_set(&clients.listener, 0);
        timer_start(&clients.pause, &sup->loop, OUT_OF_FILES_MS, resume, NULL);
    }
    if (fd < 0)
        return;
    struct client *client = add_client();
    client->link = xcheck(link_open_socket(&sup->loop, fd, &owner, client));
    link_send(client->link,
              MESSAGE(MSG_JOB_NAME, .job_name = {sup->job_id, sup->leader_token.text,
                                                 sup->config ? sup->caller_pid : getpid()}));
}

void clients_ask_for_caller(struct supervisor *sup)
{
    clients.sup = sup;
    for (const struct client *client = clients.first; client; client = client->next)
        if (!client->link) /* a key that is held down asks once */
            return;
    struct client *client = add_client();
    client->awaits_answer = true;
    ask(client->id, (struct query){QUERY_STACKS});
}

void clients_listen(struct supervisor *sup, const char *token)
{
    clients.sup = sup;
    int fd = control_listen(token);
    if (fd >= 0)
        watch_start(&clients.listener, &sup->loop, fd, EPOLLIN, on_connection, sup);
    else
        say(&sup->logger, MPIBOOT_EVENT_WARNING,
            "mpiboot status cannot reach the job on this host: %s", strerror(errno));
}
