#include "proto/control.h"

#include "base/clock.h"
#include "sys/file.h"
#include "sys/socket.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

enum { MAX_SOCKET_LIST = 256 << 20 };

struct token token_new(void)
{
    struct token token;
    uint64_t random;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
        random = (uint64_t)now_us() << 22 | (uint64_t)getpid();
    snprintf(token.text, sizeof token.text, "%016" PRIx64, random);
    return token;
}

static int open_named(int (*open_socket)(const char *path), const char *token)
{
    char name[64];
    snprintf(name, sizeof name, CONTROL_PREFIX "%s", token);
    return open_socket(name);
}

int control_listen(const char *token)
{
    return open_named(unix_listen, token);
}

int control_connect(const char *token)
{
    int fd = open_named(unix_connect, token);
    if (fd >= 0 && geteuid() != 0 && unix_peer(fd).uid != geteuid()) {
        errno = EPERM;
        fd_close(&fd);
    }
    return fd;
}

int control_list(struct strv *tokens)
{
    struct buf sockets = {0};
    int rc = file_read("/proc/net/unix", &sockets, MAX_SOCKET_LIST);
    for (const char *at = buf_str(&sockets); (at = strstr(at, " " CONTROL_PREFIX));) {
        struct token token;
        at += strlen(" " CONTROL_PREFIX);
        snprintf(token.text, sizeof token.text, "%.*s", (int)strcspn(at, "\n"), at);
        if (!strv_has(tokens, token.text)) /* each connection is listed under the name too */
            strv_add(tokens, token.text);
    }
    buf_free(&sockets);
    return rc;
}
