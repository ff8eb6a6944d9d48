/* The messages that mpiboot's processes exchange. docs/protocol.md describes them. */
#pragma once

#include "base/buf.h"
#include "sys/limits.h"

#include <sys/types.h>

enum { PROTOCOL_VERSION = 2, MAX_MESSAGE = 64 << 20 };

/* A number is never reused. Release 0.1 had other messages from 4 to 63. */
enum message_type {
    MSG_UNKNOWN = 0, /* what a number that is not listed here is decoded as */

    /* These keep their bytes for ever, so that any two versions can say that they differ. */
    MSG_HELLO = 1, /* who I am, and my version */
    MSG_FINAL = 2, /* leader to worker, supervisor to caller: how the job ended */
    MSG_HEARTBEAT = 3,

    /* Between a worker and the leader, before the launch. */
    MSG_JOB_SPEC = 64,    /* to a worker: the job */
    MSG_PEER = 65,        /* to the leader's own worker: another host is at this address */
    MSG_READY = 66,       /* the job can run here */
    MSG_SETTINGS = 67,    /* to a worker: the variables that were resolved for its host */
    MSG_TRY_PEERS = 68,   /* a request: call each of these names, addresses and ports */
    MSG_PEERS_TRIED = 69, /* its answer: the name of each that could not be reached, and why */
    MSG_BUSY = 70,        /* what the worker is waiting for, in case it never gets ready */

    /* For surviving resets and losses. */
    MSG_ACK = 71,          /* how much of the link's stream has arrived; it also renews a lease */
    MSG_RESUME = 72,       /* begins a connection that takes the place of one that was reset */
    MSG_CHECK_HEALTH = 73, /* to a worker, with a request id */
    MSG_HEALTH = 74,       /* its answer: what is wrong, or "" */
    MSG_JOB_STATE = 75,    /* to a worker, which hands it to its next leader */
    MSG_AWAIT_LEADER = 76, /* in place of FINAL: this leader is going, but the job is not over */

    /* From a client to a supervisor, and from a worker to the leader. See proto/control.h. */
    MSG_QUERY = 77,
    MSG_ANSWER = 78,
    MSG_JOB_NAME = 79, /* to a client, at once: which job this is */

    /* The mpirun engine's. */
    MSG_LAUNCH = 80,       /* to the leader's own worker: run mpirun */
    MSG_DAEMON = 81,       /* to a worker, and from the rsh agent: run this for mpirun */
    MSG_DAEMON_ENDED = 82, /* to the leader's own worker: that host's rsh agent may exit */
    MSG_MPI_ENDED = 83,    /* mpirun, or its daemon here, has ended */
    MSG_ABORTING = 84,     /* mpirun is killing the job; also from a keeper */

    /* The direct engine's. */
    MSG_PLACE = 85,       /* to a worker: the world, and which part of it is yours */
    MSG_MPI_JOINED = 86,  /* a rank here has begun MPI_Init */
    MSG_MPI_LEFT = 87,    /* a rank here has exited 0, and will never begin it again */
    MSG_FENCE = 88,       /* a host's data one way, and all hosts' the other; also for PMIx */
    MSG_FENCE_TAKEN = 89, /* the latter has arrived */

    /* For --sync. See supervisor/sync/manifest.h. */
    MSG_SYNC_READ = 90,  /* send me this part of the snapshot */
    MSG_SYNC_PIECE = 91, /* here it is */
    MSG_SYNCED = 92,     /* what was copied here, and what was kept */

    /* An attempt's. */
    MSG_PLACED = 96,       /* this rank is here, and waits to start */
    MSG_GO = 97,           /* to a worker: every rank is placed, so start yours */
    MSG_RANK_STARTED = 98, /* also from a keeper */
    MSG_RANK_ENDED = 99,   /* also from a keeper */
    MSG_DATA = 100,        /* output one way, standard input the other; empty at its end */
    MSG_CREDIT = 101,      /* that much of it has been taken */
    MSG_SIGNAL = 102,      /* either way, and from a keeper */
    MSG_INSPECT = 103,     /* to a worker: a query about its own ranks */
    MSG_INSPECTED = 104,   /* its answer, as JSON; see supervisor/inspect/observe.h */
    MSG_FAULT = 105,       /* a reason to end the job */
    MSG_STOP = 106,        /* a request: stop your ranks */
    MSG_STOPPED = 107,
    MSG_CLEAN_UP = 108, /* a request: kill what is left, and send the last output */
    MSG_CLEANED_UP = 109,

    /* Between a keeper and its worker. */
    MSG_KEEPER = 112,  /* I am here for this rank */
    MSG_RUN = 113,     /* to a keeper: start it */
    MSG_NOT_RUN = 114, /* I could not */
    MSG_RELEASE = 115, /* to a keeper: exit as the rank did */

    /* Between a worker and its PMIx helper. */
    MSG_PMIX_SERVE = 116,     /* to the helper: serve this host's part of the world */
    MSG_PMIX_VARIABLES = 117, /* this rank is registered, and needs these */
    MSG_PMIX_CLIENT = 118,    /* news of a rank */

    /* Between the library and its supervisor. */
    MSG_START = 120,
    MSG_EVENT = 121,
};

enum { STREAM_IN, STREAM_OUT, STREAM_ERR };
enum { NO_RANK = -1 }; /* output of mpirun or its daemon */
enum { MPI_OUTPUT_WINDOW = 64 << 10, INPUT_WINDOW = 256 << 10, MAX_SYNC_PIECE = 128 << 10 };

struct hello {
    int64_t protocol;
    const char *version;
    const char *name;
    const char *job_id;       /* or "" */
    const char *hosts_digest; /* of all the names */
    const char *hosts;        /* the first few, for a message */
};

struct final {
    int64_t status;
    const char *cause;
    const char *reason;
    const char *hint;
    const char *report; /* to the caller only */
};

/* See proto/clocks.h. */
struct heartbeat {
    int64_t gap_us;
    int64_t epoch_us; /* 0 until the sender has heard from its peer */
};

struct snapshot_name {
    const char *digest;   /* of its manifest, so that other code makes another spec */
    const char *identity; /* of the leader's folder */
    int64_t manifest_size;
};

struct job_spec {
    const char *name; /* the worker's, as the job knows it */
    const char *run_id;
    struct span options; /* those that bear on a worker, as config_pack() has them */
    struct span program;
    int64_t purpose;
    struct span variables;      /* for ranks, over the host's own */
    struct span defaults;       /* for ranks, where the host has none */
    struct span host_variables; /* for all that the worker starts, if it was pushed */
    struct span host_defaults;  /* likewise, where the host has none */
    struct limits limits;       /* to raise its own to, if it was pushed */
    const char *mpi_dir;        /* where the leader's launcher is */
    const char *launcher_name;
    const char *daemon_path; /* the leader's, or "" */
    int64_t mpi_fingerprint;
    const char *interface; /* the platform's, or "" */
    int64_t has_ranks;     /* a leader that is not among the hosts has none */
    const char *slot_rule; /* as slots_count() takes it */
    int64_t alone;
    int64_t members; /* how many links the leader may have */
    int64_t rename;  /* ranks' gethostname() gives `name` */
    const char *leader_name;
    const char *leader_token;      /* see proto/control.h */
    struct snapshot_name snapshot; /* for --sync */
    struct span sources;           /* see supervisor/sync/sources.h */
};

/* What a restarted leader needs in order to go on with the job. See leader/succession.h. */
struct job_state_record {
    int64_t leader_id;        /* random */
    const char *leader_place; /* as machine_network_identity() has it */
    int64_t launches;         /* the latest attempt id */
    int64_t next_attempt;
    int64_t restarts; /* spent */
    int64_t used_ms;
    int64_t hosts;             /* of the latest launch */
    int64_t leader_seat, seat; /* in that launch, or -1; the second is the worker's own */
    int64_t seat_slots;
    /* A worker adds these. */
    int64_t leader_is_gone; /* that leader closed its link, or said that it was going */
    int64_t heard_ms_ago;   /* from that leader, for the last time */
};

struct go {
    int64_t attempt;
    int64_t ranks;
    int64_t group_rank;
    int64_t groups;
    const char *master_address;
    int64_t master_port;
    int64_t window; /* bytes that each stream may have in flight */
    /* A task's choices for this attempt. With no program, the job's own runs. */
    struct span program;
    int64_t is_helper;     /* the program is one of ours, and each host finds its copy */
    struct span variables; /* over all others */
    /* If the hosts have several roles: this host's first ROLE_RANK, and its role's size. Else 0. */
    int64_t first_in_role, role_ranks;
};

/* How sure it is that a fault is the cause. A fault of more confidence explains the end better. */
enum confidence {
    CONFIDENCE_NONE = -3,     /* mpirun gave up, and did not say why */
    CONFIDENCE_ECHO = -2,     /* a rank failed for having lost a peer */
    CONFIDENCE_INFERRED = -1, /* a rank is suspected, from what mpirun did next */
    CONFIDENCE_FULL = 0,
};

struct fault {
    const char *cause;
    int64_t status;
    int64_t rank;
    int64_t at_us; /* on the sender's clock */
    const char *reason;
    const char *hint;
    int64_t confidence;
};

struct run {
    const char *directory;
    const char *path;
    struct span argv;
    struct span variables; /* NAME=VALUE sets; a bare NAME unsets */
    struct span defaults;  /* A=VALUE sets A if it is unset; A|B=VALUE, if B is unset too */
    int64_t file_limit;
    int64_t has_input;
    const char *lifeline; /* see sys/lifeline.h; or "" */
    const char *cpus;     /* to bind it to, as "0-7,16-23"; or "" */
};

/* One host's part of the direct engine's world. */
struct place {
    const char *world;  /* a name for this attempt, the same on every host */
    const char *layout; /* see proto/layout.h */
    int64_t host;       /* in that layout */
};

/* How an MPI library learns of its world. Open MPI speaks the second, and MPICH the first. */
enum mpi_protocol { PROTOCOL_NONE, PROTOCOL_PMI, PROTOCOL_PMIX };

struct mpi_join {
    int64_t rank;
    int64_t joins; /* how many MPI programs the rank has begun, since a script may run several */
    int64_t protocol;
};

enum client_event {
    CLIENT_CONNECTED,
    CLIENT_FINALIZED,
    CLIENT_ABORTED,
    CLIENT_REFUSED, /* it asked for what is not served */
    CLIENT_ENDED,   /* to the helper, which sends it back after all its other news of that rank */
};

struct client_news {
    int64_t rank;
    int64_t event;
    int64_t status;      /* of an abort */
    const char *request; /* that was refused */
};

enum query_kind {
    QUERY_STATUS,
    QUERY_STACKS,
    QUERY_STOP,
    QUERY_CANCEL, /* the one that has this request id */
    QUERY_DUMP,   /* only in an INSPECT: the stacks, and the text of every thread's too */
};

struct query {
    int64_t kind;
    int64_t samples; /* of the stacks; 0 for one look */
};

struct answer {
    const char *json;
    const char *problem; /* or "" */
    const char *hint;
};

struct job_name {
    const char *id;
    const char *leader_token; /* the same on all hosts of a job */
    int64_t pid;              /* of the process that started this host's part */
};

/* The most data that all ranks together may put into one fence. */
enum { MAX_FENCE = 48 << 20 };

struct message {
    enum message_type type;
    int64_t sent_us;    /* filled in by the link */
    int64_t attempt_id; /* likewise; 0 before the first attempt */
    int64_t request_id; /* of a request, and of its answer; otherwise 0 */
    union {
        struct hello hello;
        struct final final;
        struct heartbeat heartbeat;
        struct job_spec spec;
        struct job_state_record record;
        struct go go;
        struct fault fault;
        struct run run;
        struct place place;
        struct mpi_join join;
        struct client_news client;
        struct query query;
        struct answer answer;
        struct job_name job_name;
        struct {
            struct place place;
            const char *host_name;
            const char *folder; /* for session files */
            struct span cpus;   /* a list, with what `struct run` has for each rank here */
        } serve;
        struct {
            int64_t rank;
            struct span list;
        } variables;
        struct {
            int64_t offset, size;
        } range;
        struct {
            struct span bytes;
            int64_t age_ms; /* of the job */
        } piece;
        struct {
            int64_t files;
            const char *kept, *displaced; /* the names of files, for a message */
            int64_t is_shared;
        } synced;
        struct {
            const char *address;
            int64_t slots;         /* by the rule */
            const char *facts;     /* JSON; see lib/supervisor/preflight/checks.h */
            int64_t echo_port;     /* for the doctor */
            struct span host_info; /* as host_info_pack() has it */
            const char *role;
        } ready;
        struct {
            struct span daemon; /* all three as `struct deliveries` has them */
            struct span variables;
            struct span defaults;
            const char *mpi_name; /* the host's, as the launcher knows it */
        } settings;
        struct {
            int64_t received; /* bytes of whole frames */
            int64_t echo_us;  /* the clock in the latest of those */
        } ack;
        struct {
            const char *name; /* the worker's; "" in the leader's answer */
            int64_t
                opened_us; /* the clock in the sender's first frame, which identifies the link */
            int64_t received;
        } resume;
        struct {
            int64_t wait_status;
            const char *last_words;
        } mpi_ended;
        struct {
            const char *host;
            const char *command;
        } daemon;
        struct {
            int64_t rank;
            const char *address;
            int64_t free_port;
        } placed;
        struct {
            int64_t rank;
            int64_t stream;
            struct span bytes;
        } data;
        struct {
            int64_t rank;
            int64_t stream;
            int64_t bytes;
        } credit;
        struct {
            int64_t rank;
            int64_t pid;
        } started;
        struct {
            int64_t rank;
            int64_t wait_status;
            int64_t at_us; /* on the sender's clock */
        } ended;
        struct {
            int64_t rank;
            int64_t local_rank;
            int64_t local_ranks;
        } keeper;
        struct {
            struct span options;
            struct span program;
            int64_t purpose;
            struct span hosts;
            int64_t has_sink;
            const char *token;
        } start;
        struct {
            int64_t kind;
            int64_t rank;
            int64_t attempt;
            int64_t status;
            const char *host;
            struct span text;
            int64_t pid;
        } event;
        /* SIGNAL: the signal. STOP: the grace in ms. NOT_RUN: errno. ABORTING: a keeper died. */
        int64_t number;
        const char *text;  /* PEER, BUSY, HEALTH, DAEMON_ENDED, INSPECTED */
        struct span list;  /* TRY_PEERS, PEERS_TRIED, LAUNCH */
        struct span bytes; /* FENCE */
    };
};

/* A pointer to a message made on the spot: MESSAGE(MSG_STOP, .number = 0). */
#define MESSAGE(...) (&(struct message){.type = __VA_ARGS__})

/* Adds a frame. A NULL text is sent as "". */
void message_encode(const struct message *message, struct buf *out);
/*
 * Reads the frame at the start of `bytes`, and returns its size; 0 if more is needed; -1 if it is
 * malformed. The message points into `bytes`.
 */
ssize_t message_decode(struct message *message, struct span bytes);

/* For helpers that can block. `storage` holds what the message points to. Both return -1 or 0. */
int message_send(int fd, const struct message *message);
int message_receive(int fd, struct message *message, struct buf *storage);
