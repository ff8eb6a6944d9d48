#include "sys/socket.h"

#include "base/clock.h"
#include "sys/file.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/un.h>
#include <unistd.h>

#ifndef TCP_RTO_MAX_MS
#define TCP_RTO_MAX_MS 44 /* Linux 6.15 */
#endif

enum {
    ASYNC = SOCK_NONBLOCK | SOCK_CLOEXEC,
    BACKLOG = 65535,
    /* Above most services, and below torchrun's 29500 and Kubernetes' node ports. */
    FIRST_QUIET_PORT = 20000,
    QUIET_PORTS = 9000,
};

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

static int tune(int fd)
{
    if (fd >= 0) {
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
        /* TCP doubles its pause between retries, which can make an outage seem twice as long. */
        set_option(fd, IPPROTO_TCP, TCP_RTO_MAX_MS, 1000);
        /* TCP would then run out of retries in 15 s; the link has a time-out of its own. */
        set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, 3600 * 1000);
        set_option(fd, IPPROTO_TCP, TCP_THIN_LINEAR_TIMEOUTS, 1);
    }
    return fd;
}

static int bind_everywhere(int port, bool reuse)
{
    union address address = {.v6 = {.sin6_family = AF_INET6}};
    int fd = socket(AF_INET6, SOCK_STREAM | ASYNC, 0);
    if (fd >= 0) {
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    } else {
        address.any.sa_family = AF_INET;
        if ((fd = socket(AF_INET, SOCK_STREAM | ASYNC, 0)) < 0)
            return -1;
    }
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, reuse);
    address_set_port(&address, port);
    if (bind(fd, &address.any, address_size(&address)) < 0)
        fd_close(&fd);
    return fd;
}

static int listen_on(int fd)
{
    if (fd >= 0 && listen(fd, BACKLOG) < 0)
        fd_close(&fd);
    return fd;
}

int tcp_listen(int port)
{
    return listen_on(bind_everywhere(port, true));
}

int tcp_accept(int listener)
{
    return tune(accept4(listener, NULL, NULL, ASYNC));
}

int tcp_connect(const union address *address)
{
    int fd = tune(socket(address->any.sa_family, SOCK_STREAM | ASYNC, 0));
    if (fd >= 0 && connect(fd, &address->any, address_size(address)) < 0 && errno != EINPROGRESS)
        fd_close(&fd);
    return fd;
}

int socket_error(int fd)
{
    int error = 0;
    socklen_t size = sizeof error;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) < 0 ? errno : error;
}

void tcp_reset_on_close(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
}

void tcp_probe_when_idle(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

void tcp_acknowledge(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_QUICKACK, 1);
}

bool tcp_is_served(int port)
{
    union address address;
    address_parse(&address, "127.0.0.1");
    address_set_port(&address, port);
    int fd = tcp_connect(&address);
    /* Over loopback the answer is immediate, unless a firewall drops it. */
    bool served = fd >= 0 && poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 100) > 0 &&
                  socket_error(fd) == 0;
    fd_close(&fd);
    return served;
}

int tcp_quiet_port(uint32_t seed)
{
    return FIRST_QUIET_PORT + (int)(seed % QUIET_PORTS);
}

int tcp_free_port(void)
{
    /* Jobs that start together must not all begin their search at the same port. */
    uint32_t seed = (uint32_t)now_us() * 2654435761U + (uint32_t)getpid();
    for (uint32_t i = 0; i < QUIET_PORTS; i++) {
        int port = tcp_quiet_port(seed + i);
        int fd = bind_everywhere(port, false);
        if (fd >= 0) {
            close(fd);
            return port;
        }
    }
    return -1;
}

static int unix_open(const char *path, bool server)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t len = strlen(path);
    if (len >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    bool is_abstract = *path == '@';
    memcpy(address.sun_path + is_abstract, path + is_abstract, len - is_abstract);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + len + !is_abstract);

    int fd = socket(AF_UNIX, SOCK_STREAM | (server || is_abstract ? ASYNC : SOCK_CLOEXEC), 0);
    const struct sockaddr *name = (const struct sockaddr *)&address;
    if (fd >= 0 && (server ? bind(fd, name, size) : connect(fd, name, size)))
        fd_close(&fd);
    return fd;
}

int unix_listen(const char *path)
{
    return listen_on(unix_open(path, true));
}

int unix_connect(const char *path)
{
    return unix_open(path, false);
}

struct ucred unix_peer(int fd)
{
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}

int unix_accept(int listener)
{
    for (int fd; (fd = accept4(listener, NULL, NULL, ASYNC)) >= 0; close(fd)) {
        uid_t user = unix_peer(fd).uid;
        if (user == geteuid() || user == 0)
            return fd;
    }
    return -1;
}

/* Descriptors ride on one byte of data. */
struct parcel {
    char byte;
    struct iovec data;
    struct msghdr header;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(PASSED_FDS * sizeof(int))];
};

static struct cmsghdr *parcel_init(struct parcel *parcel)
{
    *parcel = (struct parcel){.data = {&parcel->byte, 1}};
    parcel->header.msg_iov = &parcel->data;
    parcel->header.msg_iovlen = 1;
    parcel->header.msg_control = parcel->control;
    parcel->header.msg_controllen = sizeof parcel->control;
    return (struct cmsghdr *)(void *)parcel->control;
}

int unix_send_fds(int fd, const int fds[PASSED_FDS])
{
    struct parcel parcel;
    struct cmsghdr *rights = parcel_init(&parcel);
    rights->cmsg_len = CMSG_LEN(PASSED_FDS * sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), fds, PASSED_FDS * sizeof(int));
    return sendmsg(fd, &parcel.header, MSG_NOSIGNAL) == 1 ? 0 : -1;
}

int unix_receive_fds(int fd, int fds[PASSED_FDS])
{
    struct parcel parcel;
    struct cmsghdr *rights = parcel_init(&parcel);
    if (recvmsg(fd, &parcel.header, MSG_CMSG_CLOEXEC) < 0)
        return -1;
    if (rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len != CMSG_LEN(PASSED_FDS * sizeof(int))) {
        errno = EPROTO;
        return -1;
    }
    memcpy(fds, CMSG_DATA(rights), PASSED_FDS * sizeof(int));
    return 0;
}
