/* Sockets, all close-on-exec. Failures return -1 and leave the cause in errno. */
#pragma once

#include "sys/address.h"

/* These three return non-blocking sockets. */
int tcp_listen(int port); /* on every address */
int tcp_accept(int listener);
int tcp_connect(const union address *address); /* done when writable; see socket_error() */
int socket_error(int fd);
/* Acknowledges what has arrived now, for a peer that holds back its next packet until then. */
void tcp_acknowledge(int fd);
/* Has the kernel probe after each idle second, and so learn of a reset that it was not sent. */
void tcp_probe_when_idle(int fd);
void tcp_reset_on_close(int fd);

/* Whether something on this machine takes connections on the port. */
bool tcp_is_served(int port);
/* A port for `seed` in a range that the kernel does not hand out to outgoing connections. */
int tcp_quiet_port(uint32_t seed);
/* Such a port that nothing is bound to now. */
int tcp_free_port(void);

/* A path that begins with '@' is a name in the abstract namespace, which is no file. */
int unix_listen(const char *path); /* non-blocking */
/* Non-blocking. Connections of other users than root are dropped. */
int unix_accept(int listener);
/* Blocking, but for an abstract name, which any user could hold and never answer on. */
int unix_connect(const char *path);
/* Who is at the other end. The uid is -1 if that cannot be told. */
struct ucred unix_peer(int fd);

enum { PASSED_FDS = 3 };
int unix_send_fds(int fd, const int fds[PASSED_FDS]);
int unix_receive_fds(int fd, int fds[PASSED_FDS]);
