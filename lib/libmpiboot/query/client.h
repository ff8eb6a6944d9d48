/* A connection to the supervisor of one running job. */
#pragma once

#include "base/json.h"
#include "mpiboot.h"
#include "proto/control.h"
#include "proto/message.h"

struct client {
    int fd;
    struct buf unread;
    size_t taken; /* of that, by the last message */
    /* As the supervisor introduces its job. One that does not answer has its pid for an id. */
    bool is_silent;
    char id[256];
    struct token leader_token;
    int64_t pid;
};

struct clients {
    struct client *of;
    size_t count;
};

/* Returns false, with errno, if nothing of ours listens under that token. */
bool client_open(struct client *client, const char *token);
/* Reads the introduction. Returns false if the job has ended. */
bool client_meet(struct client *client, int64_t deadline);
void client_ask(const struct client *client, struct query query);
/* Returns 1 with a message that lasts until the next call, 0 at the deadline, or -1 at the end. */
int client_receive(struct client *client, struct message *message, int64_t deadline);
void client_close(struct client *client);

/* Connects to each job that `id` may mean, or to all if that is NULL. Free them after a failure. */
int clients_find(struct clients *clients, const char *id, int patience_ms, mpiboot_error **err);
void clients_free(struct clients *clients);
