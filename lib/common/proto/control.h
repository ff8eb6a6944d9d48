/*
 * The socket on which each supervisor takes queries about its job. Its name is in Linux's abstract
 * namespace, so that it is found whatever TMPDIR is, and goes when its process does. Any user can
 * connect to such a name, so both ends check who the other is.
 */
#pragma once

#include "base/strv.h"

#define CONTROL_PREFIX "@mpiboot/"

enum {
    SNAPSHOT_VERSION = 1, /* of the JSON of status and stacks */
    SAMPLE_MS = 250,      /* how long the ranks are watched for each sample */
    MAX_SAMPLES = 2400,
};

/* Random, and so tells one supervisor from all others. */
struct token {
    char text[17];
};

struct token token_new(void);

/* Both return a non-blocking socket, or -1 with errno. */
int control_listen(const char *token);
/* Fails with EPERM if the supervisor is another user's, and we are not root. */
int control_connect(const char *token);
/* Adds the token of each supervisor on this host. Returns -1 with errno. */
int control_list(struct strv *tokens);
