/* The ways in of the workers that are handed their link. A joined worker's is in join.c. */
#include "worker/worker.h"

#include "base/env.h"
#include "base/span.h"
#include "core/clients.h"
#include "ssh/probe.h"
#include "sys/file.h"
#include "worker/state.h"

#include <unistd.h>

enum { FIRST_WORD_MS = 600000 }; /* until the leader says what its peer time-out is */

/* A process has one worker, for as long as it lives. This tells a leak checker so. */
static struct worker *volatile the_worker;

void worker_serve_local(struct supervisor *sup, int fd)
{
    struct link *link = xcheck(link_open_socket(&sup->loop, fd, NULL, NULL));
    the_worker = worker_new(sup, link, true, &(union address){0}, NULL);
}

void worker_serve_stdio(struct supervisor *sup, bool by_srun)
{
    union address leader_address = {0};
    struct strv connection = {0};
    const char *origin = getenv_nonblank(by_srun ? "SLURM_LAUNCH_NODE_IPADDR" : "SSH_CONNECTION");
    strv_split(&connection, origin ? origin : "", " ");
    if (connection.count)
        address_parse(&leader_address, connection.items[0]);
    strv_free(&connection);

    if (!by_srun)
        fd_write_all(STDOUT_FILENO, span_of(PROBE_GREETING "\n"));
    struct stream *stream = stream_from_fds(&sup->loop, STDIN_FILENO, STDOUT_FILENO);
    struct link *link = xcheck(link_open(&sup->loop, stream, NULL, NULL));
    link_send(link, MESSAGE(MSG_HELLO, .hello = {PROTOCOL_VERSION, MPIBOOT_VERSION}));
    link_keep_alive(link, FIRST_WORD_MS);
    struct token token = token_new();
    supervisor_name_job(sup, token.text, token.text);
    clients_listen(sup, token.text);
    the_worker = worker_new(sup, link, false, &leader_address, NULL);
}
