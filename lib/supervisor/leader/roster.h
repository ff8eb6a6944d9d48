/* The job's hosts, their links, and how far each has come. It knows nothing of ranks. */
#pragma once

#include "core/supervisor.h"
#include "leader/fault_sink.h"
#include "sys/address.h"

enum presence {
    MEMBER_ABSENT,    /* it has no link, and may yet come */
    MEMBER_CONNECTED, /* it has a link, but has not said HELLO */
    MEMBER_ADMITTED,
    MEMBER_READY, /* it can run the job */
    MEMBER_GONE,  /* it lost its link after the roster was closed */
};

/* A host, as the leader sees it. Others read it, and only the roster changes it. */
struct member {
    struct roster *roster;
    size_t index; /* the hosts in order, then the leader's own machine if it is none of them */
    const char *name;
    struct host *host; /* NULL for that last one */
    struct link *link;
    enum presence presence;
    struct address_text address;
    char *role;      /* torchrun's; NULL until it is ready */
    char *busy_with; /* what it last said that it was waiting for, or NULL */
    int64_t arrival; /* counts the job's admissions, and so tells this link from its earlier ones */
    bool is_idle;    /* it has no part in the attempt. Only a recovering job has such members */
    struct outcome leaving; /* what it will be told, if it has to go while the job goes on */
};

struct roster_owner {
    void (*on_admitted)(void *arg, struct member *member);
    void (*on_message)(void *arg, struct member *member, const struct message *message);
    /* The member is dropped when this returns. Unless it `has_closed`, it may still be running. */
    void (*on_lost)(void *arg, struct member *member, const struct fault *fault, bool has_closed);
    void (*on_dropped)(void *arg, struct member *member);
};

struct roster *roster_new(struct supervisor *sup, const struct roster_owner *owner, void *arg,
                          struct fault_sink rejections);
/* Closes the links without calling back. */
void roster_free(struct roster *roster);

size_t roster_size(const struct roster *roster);
size_t roster_count(const struct roster *roster, enum presence presence);
struct member *roster_at(const struct roster *roster, size_t index);
/* The member whose worker is in the leader's own process. */
struct member *roster_local(const struct roster *roster);
/* NULL if no host has that name. */
struct member *roster_find(const struct roster *roster, const char *name);
void roster_tell(const struct roster *roster, const struct message *message);

/* The same for the members that are not idle. */
void roster_tell_active(const struct roster *roster, const struct message *message);

/* While the roster is open, a host that is dropped may come back. */
bool roster_is_open(const struct roster *roster);
void roster_close(struct roster *roster);
/* Once a job is established, what is wrong with a host that comes can no longer end it. */
bool roster_is_established(const struct roster *roster);
void roster_establish(struct roster *roster);
/* The local worker cannot be ready until it has a peer's address to choose its interface by. */
bool roster_local_awaits_peer(const struct roster *roster);

/* For transports. Finds a new name a place in an open list. NULL, with an error, if it cannot. */
struct member *roster_enrol(struct roster *roster, const char *name, mpiboot_error **err);
/* For transports. A host is unfit: that goes to `rejections`, and may end the job. */
void roster_reject(const struct roster *roster, const struct final *why);
/* For transports. Takes over a stream whose HELLO is still to come. */
void member_connect(struct member *member, struct stream *stream);
/* For transports. Takes over a link whose HELLO was good. `from` is the peer's address, or "". */
void member_admit(struct member *member, struct link *link, const char *from);
/* For transports. If the HELLO is of another version, adds the reason to refuse it and is true. */
bool roster_version_differs(const struct roster *roster, const char *name,
                            const struct hello *hello, struct buf *reason);
#define HINT_SAME_VERSION "install the same version on every host"

void member_set_busy(struct member *member, const char *text);
/* Takes an admitted member's READY. */
void member_set_role(struct member *member, const char *role);
void member_set_ready(struct member *member, const char *address, int64_t slots);
void member_set_idle(struct member *member, bool is_idle);
/* The first reason counts. */
void member_set_leaving(struct member *member, const struct final *why);
static inline bool member_is_leaving(const struct member *member)
{
    return member->leaving.storage != NULL;
}
/* Gives up a member whose link is still open. `why` follows "lost NAME: ". */
void member_lose(struct member *member, const char *why);
/* Closes its link. Does nothing if it has none. */
void member_drop(struct member *member);
