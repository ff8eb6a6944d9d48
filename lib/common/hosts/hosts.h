/* The host list, in rank order, with what its source knows about the job. */
#pragma once

#include "config/config.h"

enum { MAX_HOST_NAME = 253, MAX_HOST_FILE = 16 << 20 };

struct host {
    size_t index;
    int slots;    /* in all; an estimate while there are mentions that the host has not counted */
    int stated;   /* the slots that were given as numbers */
    int mentions; /* without a count; each stands for what the slot rule gives */
    int port;     /* of its sshd, or 0 */
    char *user;   /* to log in as, or NULL */
    const char *name;
    bool is_vacant; /* a place in an open list that no host has taken yet */
};

/* What a source may know besides the names. Each is a string, or NULL. */
enum platform_hint {
    PLATFORM_JOB_ID,         /* the same on every host, and new for each attempt */
    PLATFORM_INTERFACE,      /* the network that the platform wants used */
    PLATFORM_LEADER_ADDRESS, /* what workers dial, where that is not the leader's name */
    PLATFORM_MPI_OPTIONS,    /* for mpirun, as a shell would split them */
    PLATFORM_INSTANCE_TYPE,  /* this machine's */
    PLATFORM_SLOT_RULE,      /* the platform's default for --slots */
    PLATFORM_RANKS,          /* for -n */
    PLATFORM_PROFILE,        /* for --profile */
    PLATFORM_MODEL_PARALLEL, /* the parameters of SageMaker's library, as JSON */
    PLATFORM_HINTS
};

struct mpiboot_hosts {
    const struct source *source;
    struct host **list;
    size_t count;
    size_t cap;
    size_t entries;             /* names added, with repeats */
    void *by_name;              /* a tsearch() tree */
    const struct host *current; /* this machine, if it is known to be listed */
    const struct host *leader;  /* of a joined job, else NULL */
    bool joined;                /* every host runs the command */
    bool by_srun;               /* pushed, through srun and not SSH */
    bool renames;               /* gethostname() should give each host its listed name */
    bool left_out;              /* joined, but this machine has no part in the job */
    int64_t read_limit_ms;      /* for a file that lists them */
    char *platform_hints[PLATFORM_HINTS];
    int ranks;             /* in a selection that has too few slots for -n; otherwise 0 */
    struct host **retired; /* replaced in an open list, but their names may still be in use */
    size_t retired_count;
    char *outsider; /* this machine's name, for when it leads without being listed */
    char *json;
    char *text;
};

/* A place that hosts come from. */
struct source {
    const char *name;
    const char *description; /* follows "from" */
    const char *needs;       /* what makes it present, for a message; NULL for the first sign */
    const char *signs[4];    /* variables, any of which makes it present */
    bool joined;             /* always; read() may also decide so */
    bool renames;            /* when joined */
    bool made_up_names;      /* node-0, node-1...: labels that nothing can resolve */
    bool from_user;          /* its counts beat --slots, which beats a platform's */
    int64_t grace_ms;        /* fits in what the platform allows after SIGTERM; 0 for the usual */
    bool (*is_present)(const mpiboot_config *config); /* besides the signs; may be NULL */
    /*
     * Sets `leader` only if no other host could lead. Otherwise the first that is left does.
     * Unless --source forced it, it may return SOURCE_DECLINES, and the next source is tried.
     */
    int (*read)(mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err);
};

extern const struct source source_list, source_hostfile, source_node_rank, source_leader,
    source_sagemaker, source_aws_batch, source_kubeflow, source_slurm, source_pbs, source_lsf,
    source_grid_engine, source_vertex, source_tf_config, source_azure_ml, source_azure_batch,
    source_torch, source_default_hostfile, source_kubernetes, source_leader_worker_set,
    source_volcano, source_local;

/* `slots` is 0 for the default. A repeated name adds up. `where` begins any message. */
int hosts_add(mpiboot_hosts *hosts, const char *name, int slots, const char *where,
              mpiboot_error **err);
struct host *hosts_find(const mpiboot_hosts *hosts, const char *name);
/* NULL or "" leaves the hint unknown. */
int hosts_set_platform_hint(mpiboot_hosts *hosts, enum platform_hint kind, const char *value,
                            mpiboot_error **err);

/*
 * The same job on only these of its hosts, in this order and with these slots, for the caller to
 * free. NULL if memory ran out.
 */
mpiboot_hosts *hosts_select(const mpiboot_hosts *all, const size_t *indices, const int *slots,
                            size_t count);

/* leader.c. An open list has only the leader at first, and any host may take a place in it. */
bool hosts_are_open(const mpiboot_hosts *hosts);
/* The port in --leader, or 0. */
int leader_port(const mpiboot_config *config);
/* Adds this machine to an open list, as a worker. */
int hosts_add_self(mpiboot_hosts *hosts, const char *name, mpiboot_error **err);
/* Adds vacant places until the list has `count`. */
int hosts_make_room(mpiboot_hosts *hosts, size_t count, mpiboot_error **err);
/* Gives a place in the list to a host of a new name. */
int hosts_replace(mpiboot_hosts *hosts, size_t index, const char *name, mpiboot_error **err);

bool hosts_is_leader(const mpiboot_hosts *hosts); /* whether this machine is */
/* What the workers of a joined job dial. */
const char *hosts_leader_address(const mpiboot_hosts *hosts);
/* Fails if the names are made up. `purpose` begins the message: "a machine file". */
int hosts_need_real_names(const mpiboot_hosts *hosts, const char *purpose, mpiboot_error **err);
int64_t hosts_total_slots(const mpiboot_hosts *hosts);
int hosts_check_fit(const mpiboot_hosts *hosts, const mpiboot_config *config, int ranks,
                    mpiboot_error **err);
/* Whether a word is like "b:2", as the program is when a list of hosts has a blank in it. */
bool looks_like_host(const char *word);
#define HINT_COMMAS "if that is a host, put commas and no spaces between the hosts: -H a:2,b:2"
/* How many ranks the job has, or an error if it is plain already that they do not fit. */
int hosts_ranks(const mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err);
int64_t hosts_grace_ms(const mpiboot_hosts *hosts, const mpiboot_config *config);
/* Adds all the names, with commas between. */
void hosts_names(const mpiboot_hosts *hosts, struct buf *out);
/* Adds the first few, for a message. */
void hosts_summary(const mpiboot_hosts *hosts, struct buf *out);

/*
 * slots.c. A rule says how a host counts the slots of one mention. It is a number, "gpu", "cpu",
 * "accelerators-else-1" or "accelerators-else-cpu".
 */
const char *hosts_slot_rule(const mpiboot_hosts *hosts, const mpiboot_config *config);
/* Applies a rule on this machine: a count of 1 or more, or an error. */
int slots_count(const char *rule, mpiboot_error **err);
/* The same for ranks that have these variables, and see that many GPUs. */
int slots_count_in(char *const *env, int gpus, const char *rule, mpiboot_error **err);
/* Redoes the host's total, now that the rule has given `count` there. */
void hosts_recount(struct host *host, int count);
/* Whether no host's count depends on its machine. */
bool hosts_slots_are_known(const mpiboot_hosts *hosts, const mpiboot_config *config);

/* pack.c. The whole list as a packed list of strings, for the supervisor. */
void hosts_pack(const mpiboot_hosts *hosts, struct buf *out);
int hosts_unpack(mpiboot_hosts **out, struct span packed, mpiboot_error **err);
