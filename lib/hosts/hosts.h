/* The host list, in rank order, with what its source knows about the job. */
#pragma once

#include "config/config.h"

enum { MAX_HOSTS = 65536, MAX_HOST_NAME = 253, MAX_HOST_FILE = 16 << 20 };

struct host {
    size_t index;
    int slots;    /* 0 until the default is applied */
    int mentions; /* without a count; each stands for the default */
    const char *name;
};

/* What a source may know besides the names. Each is a string, or NULL. */
enum fact {
    FACT_JOB_ID,    /* the same on every host, and new for each attempt */
    FACT_INTERFACE, /* the network that the platform wants used */
    FACT_COUNT
};

struct mpiboot_hosts {
    const struct source *source;
    struct host **list;
    size_t count;
    size_t cap;
    void *by_name;              /* a tsearch() tree */
    const struct host *current; /* this machine, if it is known to be listed */
    bool joined;                /* every host runs the command; the first leads */
    char *facts[FACT_COUNT];
    char *outsider; /* this machine's name, for when it leads without being listed */
    char *json;
};

/* A place that hosts come from. */
struct source {
    const char *name;
    const char *description; /* follows "from" */
    bool joined;
    int64_t grace_ms; /* fits in what the platform allows after SIGTERM; 0 for the usual */
    bool (*is_present)(const mpiboot_config *config);
    int (*read)(mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err);
};

extern const struct source source_list, source_sagemaker, source_local;

/* `slots` is 0 for the default. A repeated name adds up. `where` begins any message. */
int hosts_add(mpiboot_hosts *hosts, const char *name, int slots, const char *where,
              mpiboot_error **err);
struct host *hosts_find(const mpiboot_hosts *hosts, const char *name);
/* NULL or "" leaves the fact unknown. */
int hosts_set_fact(mpiboot_hosts *hosts, enum fact fact, const char *value, mpiboot_error **err);

bool hosts_is_leader(const mpiboot_hosts *hosts); /* whether this machine is */
/* How many ranks the job has, or an error if they do not fit. */
int hosts_ranks(const mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err);
int64_t hosts_grace_ms(const mpiboot_hosts *hosts, const mpiboot_config *config);
/* Adds all the names, with commas between. */
void hosts_names(const mpiboot_hosts *hosts, struct buf *out);
/* Adds the first few, for a message. */
void hosts_summary(const mpiboot_hosts *hosts, struct buf *out);

/* The whole list as a packed list of strings, for the supervisor. */
void hosts_pack(const mpiboot_hosts *hosts, struct buf *out);
int hosts_unpack(mpiboot_hosts **out, struct span packed, mpiboot_error **err);
