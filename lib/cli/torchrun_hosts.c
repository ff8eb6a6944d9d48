/* torchrun's rendezvous, as the options by which mpiboot's hosts find each other. */
#include "cli/torchrun_hosts.h"

#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    STATIC_PORT = 29500,
    C10D_PORT = 29400,
    /* A static job's own port is rank 0's, so the leader listens on another in this range. */
    FIRST_LINK_PORT = 20000,
    LINK_PORTS = 9000,
    MOST_COPIES = 256,
};

struct rendezvous {
    const char *const *values;
    mpiboot_config *config;
    long fewest, most; /* hosts */
    char host[256];
    long port;
    enum { FIND_OUT, IS_HOST, IS_NOT_HOST } role;
};

static bool read_number(const char *text, const char **end, long most, long *number)
{
    *number = strtol(text, (char **)end, 10);
    return *end > text && *number >= 0 && *number <= most;
}

static int read_size(struct rendezvous *meeting)
{
    const char *text = meeting->values[TR_NNODES] ? meeting->values[TR_NNODES] : "1";
    const char *end;
    bool is_read = read_number(text, &end, INT_MAX, &meeting->fewest);
    meeting->most = meeting->fewest;
    if (is_read && *end == ':')
        is_read = read_number(end + 1, &end, INT_MAX, &meeting->most);
    if (is_read && !*end && meeting->fewest > 0 && meeting->fewest <= meeting->most)
        return 0;
    return complain(STATUS_BAD_INPUT, "give a number of hosts, such as 4, or MIN:MAX, such as 2:4",
                    "--nnodes cannot be '%s'", text);
}

static int read_port(struct rendezvous *meeting, const char *flag, const char *text)
{
    const char *end;
    if (read_number(text, &end, USHRT_MAX, &meeting->port) && !*end)
        return 0;
    return complain(STATUS_BAD_INPUT, "give a port up to 65535", "%s cannot have the port '%s'",
                    flag, text);
}

static int read_endpoint(struct rendezvous *meeting, bool is_static)
{
    const char *const *values = meeting->values;
    const char *text = values[TR_RDZV_ENDPOINT];
    meeting->port = is_static ? STATIC_PORT : C10D_PORT;
    if (!text) {
        const char *given = is_static ? values[TR_MASTER_ADDR] : "localhost";
        snprintf(meeting->host, sizeof meeting->host, "%s", given ? given : "127.0.0.1");
        return is_static && values[TR_MASTER_PORT]
                   ? read_port(meeting, "--master-port", values[TR_MASTER_PORT])
                   : 0;
    }
    bool has_brackets = *text == '[';
    int len = (int)strcspn(text + has_brackets, has_brackets ? "]" : ":");
    snprintf(meeting->host, sizeof meeting->host, "%.*s", len, text + has_brackets);
    const char *colon = strchr(text + has_brackets + len, ':');
    return colon ? read_port(meeting, "--rdzv-endpoint", colon + 1) : 0;
}

static int take_setting(struct rendezvous *meeting, const char *key, const char *value,
                        double keep_alive[2])
{
    bool is_interval = strcmp(key, "keep_alive_interval") == 0;
    if (has_word("join_timeout timeout", " ", key))
        return set_option(meeting->config, "timeout", "%s", value);
    if (strcmp(key, "last_call_timeout") == 0)
        return set_option(meeting->config, "last-call", "%s", value);
    if (is_interval || strcmp(key, "keep_alive_max_attempt") == 0) {
        keep_alive[!is_interval] = strtod(value, NULL);
        return set_option(meeting->config, "peer-timeout", "%g", keep_alive[0] * keep_alive[1]);
    }
    if (strcmp(key, "is_host") == 0)
        meeting->role = strchr("1tTyY", *value) ? IS_HOST : IS_NOT_HOST;
    else if (!has_word("read_timeout close_timeout heartbeat_timeout", " ", key) &&
             (strcmp(key, "store_type") != 0 || strcmp(value, "tcp") != 0))
        return complain(STATUS_BAD_INPUT, "leave it out; mpiboot torchrun --help lists the keys",
                        "--rdzv-conf %s=%s is not supported", key, value);
    return 0;
}

static int read_settings(struct rendezvous *meeting)
{
    double keep_alive[] = {5, 3}; /* torchrun's interval and count */
    const char *text = meeting->values[TR_RDZV_CONF] ? meeting->values[TR_RDZV_CONF] : "";
    int status = 0;
    for (int len; status == 0 && (len = next_word(&text, ",")); text += len) {
        char key[64];
        char value[64];
        if (sscanf(text, " %63[^=, ] = %63[^, ]", key, value) != 2)
            return complain(STATUS_BAD_INPUT, "write it as KEY=VALUE,KEY=VALUE",
                            "--rdzv-conf cannot hold '%.*s'", len, text);
        status = take_setting(meeting, key, value, keep_alive);
    }
    return status;
}

/*
 * People try a job of several hosts by starting torchrun several times on one machine. Each copy
 * takes the first number that is free, and holds it for as long as this process lives.
 */
static int number_of_copy(const struct rendezvous *meeting)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (int number = 0; number < MOST_COPIES; number++) {
        struct sockaddr_un address = {AF_UNIX};
        const char *id = meeting->values[TR_RDZV_ID];
        int len = snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
                           "mpiboot-torchrun/%ld/%d/%.64s", meeting->port, number, id ? id : "");
        socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)len);
        if (bind(fd, (struct sockaddr *)&address, size) == 0 || errno != EADDRINUSE)
            return number;
    }
    return MOST_COPIES;
}

static int name_this_host(const struct rendezvous *meeting)
{
    if (meeting->role == IS_HOST)
        return set_default(meeting->config, "current-host", meeting->host);
    char own[HOST_NAME_MAX + 1] = "";
    char name[sizeof own + 16];
    int copy = number_of_copy(meeting);
    gethostname(own, sizeof own - 1);
    snprintf(name, sizeof name, "%s-copy%d", own, copy);
    if (!copy && meeting->role == FIND_OUT)
        return 0;
    return set_default(meeting->config, "current-host",
                       copy || strcmp(own, meeting->host) == 0 ? name : own);
}

static int set_leader(const struct rendezvous *meeting, const char *source, long port)
{
    mpiboot_config *config = meeting->config;
    char number[24];
    snprintf(number, sizeof number, "%ld", port);
    if (!meeting->port)
        return complain(STATUS_BAD_INPUT, "give a port that every host knows, such as 29400",
                        "port 0 serves only a job of one host");
    bool failed = set_option(config, "source", "%s", source) ||
                  set_option(config, "leader", "%s", meeting->host) ||
                  set_default(config, "port", number) ||
                  set_option(config, "max-hosts", "%ld", meeting->most);
    return failed ? STATUS_BAD_INPUT : 0;
}

static bool is_loopback(const char *host)
{
    return has_word("localhost ::1 0.0.0.0", " ", host) || strncmp(host, "127.", 4) == 0;
}

static int meet_statically(const struct rendezvous *meeting)
{
    mpiboot_config *config = meeting->config;
    const char *place = meeting->values[TR_NODE_RANK];
    int status = meeting->port ? set_option(config, "env", "MASTER_PORT=%ld", meeting->port) : 0;
    /* Operators tell host 0 that it is localhost, which is no address for the other hosts. */
    if (status == 0 && (meeting->most == 1 || !is_loopback(meeting->host)))
        status = set_option(config, "env", "MASTER_ADDR=%s", meeting->host);
    if (status || meeting->most == 1)
        return status;
    status = set_option(config, "node-rank", "%s", place ? place : "0");
    long port = FIRST_LINK_PORT + meeting->port % LINK_PORTS;
    return status ? status : set_leader(meeting, "node-rank", port);
}

static int meet_openly(const struct rendezvous *meeting)
{
    const char *const *values = meeting->values;
    int status = values[TR_LOCAL_ADDR]
                     ? set_option(meeting->config, "env", "MASTER_ADDR=%s", values[TR_LOCAL_ADDR])
                     : 0;
    if (status || meeting->most == 1)
        return status;
    /* torchrun spends a restart on a lost host, and then waits for one to take its place. */
    bool restarts = values[TR_MAX_RESTARTS] && strtol(values[TR_MAX_RESTARTS], NULL, 10) > 0;
    if (meeting->fewest < meeting->most || restarts)
        status = set_option(meeting->config, "min-hosts", "%ld", meeting->fewest);
    status = status ? status : set_leader(meeting, "leader", meeting->port);
    return status ? status : name_this_host(meeting);
}

int torchrun_set_hosts(mpiboot_config *config, const struct torchrun_line *line)
{
    const char *const *values = line->values;
    struct rendezvous meeting = {values, config};
    bool is_static = !values[TR_RDZV_BACKEND] || strcmp(values[TR_RDZV_BACKEND], "static") == 0;
    if (read_size(&meeting) || set_option(config, "source", "local") ||
        set_default(config, "timeout", is_static ? "900" : "600"))
        return STATUS_BAD_INPUT;
    if (values[TR_STANDALONE] && meeting.fewest > 1)
        return complain(STATUS_BAD_INPUT, "leave one of them out",
                        "--standalone is one host, but --nnodes asks for %ld", meeting.fewest);
    bool names_port = values[TR_RDZV_ENDPOINT] || values[TR_MASTER_PORT];
    if (values[TR_STANDALONE] || (is_static && meeting.most == 1 && !names_port))
        return 0;

    int status = read_endpoint(&meeting, is_static);
    status = status ? status : read_settings(&meeting);
    if (status == 0)
        status = values[TR_RDZV_ID] ? set_option(config, "job-id", "%s", values[TR_RDZV_ID])
                                    : set_default(config, "job-id", "none");
    return status ? status : is_static ? meet_statically(&meeting) : meet_openly(&meeting);
}
