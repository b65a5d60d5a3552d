/* Reliable Datagram Sockets in user space: the C interface. SPDX-License-Identifier: BSD-3-Clause
 *
 * Calls with a BSD namesake have its signature, and fail as it does, with -1 and errno. All are
 * thread-safe. A socket is a real descriptor: poll it, set O_NONBLOCK on it, duplicate it, inherit
 * it or pass it on, but read, write and close it only through these calls.
 *
 * A socket outlives its daemon. While that is away, sends queue, and calls that need an answer wait
 * for its successor: rds_socket and rds_source_for for 30 seconds, the others for as long as it
 * takes. ENETDOWN means that there is no daemon and none is awaited, or that the socket is lost.
 */
#ifndef RDSD_RDS_H
#define RDSD_RDS_H

#include <netinet/in.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RDSD_API __attribute__((visibility("default")))

/* Linux's values, for C libraries that lack them. */
#ifndef AF_RDS
#define AF_RDS 21
#endif
#ifndef SOL_RDS
#define SOL_RDS 276
#endif

/* The largest datagram. It must also fit the sender's SO_SNDBUF, which starts at 4 MiB. */
#define RDSD_MAX_DATAGRAM 16777216
/* The most that SO_SNDBUF and SO_RCVBUF can be; larger values are cut to this. */
#define RDSD_MAX_BUFFER 67108864

/* Options at level SOL_RDS. At SOL_SOCKET there are SO_SNDBUF, SO_RCVBUF, SO_SNDTIMEO, SO_RCVTIMEO
 * and SO_LINGER (how long accepted datagrams outlive the socket: 30 seconds unless set; with 0
 * nothing more leaves once the socket is closed or its process has died). */
#ifndef RDS_CANCEL_SENT_TO
#define RDS_CANCEL_SENT_TO 1 /* set, a socket address: the same as rds_cancel */
#endif
#define RDSD_SOCKET_ID 0x5201      /* get, uint64_t: this socket's id, which is never reused */
#define RDSD_RECV_SENDER_ID 0x5202 /* int: whether rds_recvmsg adds RDSD_CMSG_SENDER_ID */
/* int: a destination's first failure stops its flow, so that nothing arrives after a hole. All that
 * follows is refused or in doubt, and sends fail with EPIPE, until rds_resume. Set it first. */
#define RDSD_STOP_ON_FAILURE 0x5203
/* A string, with or without its NUL: the traffic class that the socket sends in. Set it before the
 * first send, or it fails with EINVAL; ENOENT if the node has no such class, and EACCES if that is
 * not granted to this user. Until it is set, the environment variable RDSD_CLASS decides, and
 * rds_socket fails as this would. Without either, SIOCRDSSETTOS chooses the class with that number.
 * Getting it gives the class that a new flow would be in, with a NUL. */
#define RDSD_CLASS 0x520b
#define RDSD_MAX_CLASS_NAME 31
/* int: for how many microseconds a call that has to wait polls before it sleeps, or one of the two
 * values below. Until it is set, the environment variable RDSD_POLL_US decides, with a number,
 * "forever" or "adaptive". */
#define RDSD_POLL_US 0x5204
#define RDSD_POLL_FOREVER (-1)
#define RDSD_POLL_ADAPTIVE (-2) /* the default: briefly, and only while that pays */

/* int: the socket follows Linux's AF_RDS in place of the rules here: its errno values, flags,
 * buffer sizes and accounting, POLLOUT, and no wildcard bind. It lingers, whatever SO_LINGER says.
 * The choice is the socket's, so every descriptor of it shares it. Set it first: it resets the
 * buffer sizes, and fails with EINVAL once the socket is bound or connected. It cannot be turned
 * off. */
#define RDSD_COMPATIBLE 0x5205
/* int: edge-triggered epoll reports datagrams that arrive behind unread ones too, as on Linux, up
 * to 32 times between two receives. It costs a system call on each side for each such arrival. */
#define RDSD_EDGE_PER_ARRIVAL 0x5206

/* Text, with or without a NUL: the partition to bind in, by name or number. "NAME=limited" asks for
 * no more than that, and "NAME=full" for no less. Set it before rds_bind, which fails with EACCES
 * unless the binding process's user or one of its groups is granted that. Until it is set, the
 * environment variable RDSD_PARTITION decides; without that it is the default partition, or else
 * the only one that is granted. "any" takes the first that is granted, and with none gives a socket
 * that reaches only ports 0 and 1. Once the socket is bound, getting it gives the partition's name,
 * with a NUL; RDSD_PARTITION_SIZE bytes are enough. */
#define RDSD_PARTITION 0x5207
#define RDSD_PARTITION_SIZE 41
/* get, struct rds_membership: where the socket stands now; ENOTCONN until it is bound. */
#define RDSD_MEMBERSHIP 0x5208
#define RDSD_NO_PARTITION 32767

enum rds_member_level {
  RDSD_MEMBER_NONE = 0,    /* it has no grant, or the operator has withdrawn that */
  RDSD_MEMBER_LIMITED = 1, /* it may talk to full members */
  RDSD_MEMBER_FULL = 2     /* it may talk to all members */
};

struct rds_membership {
  uint32_t partition; /* its number: 0 for the default one, or RDSD_NO_PARTITION */
  uint32_t level;     /* enum rds_member_level */
  uint32_t reserved[4];
};

/* Every socket also has Linux's options and control messages, for which <linux/rds.h> has the names
 * and structures; include it before or after this header. They are RDS_CONG_MONITOR, RDS_RECVERR,
 * SO_RDS_TRANSPORT, SO_RDS_MSG_RXPATH_LATENCY, SO_TIMESTAMP, SO_ZEROCOPY with MSG_ZEROCOPY, and
 * RDS_INFO_*, for which rds_getsockopt returns the size of an element. One-sided RDMA and atomics
 * fail with EOPNOTSUPP. */

/* Control messages at level SOL_RDS. Each holds one uint64_t. */
#define RDSD_CMSG_COOKIE 0x5201    /* send: comes back in the datagram's event */
#define RDSD_CMSG_SENDER_ID 0x5202 /* receive: the sending socket's RDSD_SOCKET_ID */
/* Send: milliseconds from now, up to 2^40, after which the datagram no longer leaves this node. It
 * is then refused, or in doubt if it has left. That is reported after the outcomes before it. */
#define RDSD_CMSG_DEADLINE_MS 0x5203

/* rds_socket(AF_RDS, SOCK_SEQPACKET, 0). `type` may include SOCK_NONBLOCK and SOCK_CLOEXEC. */
RDSD_API int rds_socket(int domain, int type, int protocol);

/* Addresses are sockaddr_in or sockaddr_in6. Port 0 picks a free port. The wildcard address stands
 * for all of the node's addresses in its family. A socket must be bound before it sends. */
RDSD_API int rds_bind(int fd, const struct sockaddr* address, socklen_t length);

/* Records a default destination. It sends nothing and does not filter what is received. */
RDSD_API int rds_connect(int fd, const struct sockaddr* address, socklen_t length);
RDSD_API int rds_getsockname(int fd, struct sockaddr* address, socklen_t* length);
RDSD_API int rds_getpeername(int fd, struct sockaddr* address, socklen_t* length);

/* Queue one datagram, whole or not at all. Flags: MSG_DONTWAIT, MSG_NOSIGNAL.
 * A call that may not wait fails with ENOBUFS if the destination's port is congested, and with
 * EAGAIN if the destination has used up its share of the send buffer. When SO_SNDTIMEO runs out
 * the error is ETIMEDOUT. A datagram to port 0 is a ping, answered by an empty one from port 0.
 * Port 1 is the node's own. */
RDSD_API ssize_t rds_send(int fd, const void* data, size_t size, int flags);
RDSD_API ssize_t rds_sendto(int fd, const void* data, size_t size, int flags,
                            const struct sockaddr* to, socklen_t to_length);
RDSD_API ssize_t rds_sendmsg(int fd, const struct msghdr* message, int flags);
RDSD_API ssize_t rds_sendto_cookie(int fd, const void* data, size_t size, int flags,
                                   const struct sockaddr* to, socklen_t to_length, uint64_t cookie);

/* Take one datagram. Flags: MSG_DONTWAIT, MSG_PEEK, MSG_TRUNC. A return of 0 is an empty datagram,
 * never the end. When SO_RCVTIMEO runs out the error is ETIMEDOUT. */
RDSD_API ssize_t rds_recv(int fd, void* buffer, size_t size, int flags);
RDSD_API ssize_t rds_recvfrom(int fd, void* buffer, size_t size, int flags, struct sockaddr* from,
                              socklen_t* from_length);
RDSD_API ssize_t rds_recvmsg(int fd, struct msghdr* message, int flags);

/* Batches. Each moves up to `count` datagrams, at most RDSD_MAX_BATCH, as rds_sendmsg or
 * rds_recvmsg would, sets the `msg_len` of each, and returns how many. It fails only if the first
 * does; whatever stopped a later one meets the next call. <sys/socket.h> defines struct mmsghdr
 * under _GNU_SOURCE.
 *
 * rds_recvmmsg waits for all `count`, or with MSG_WAITFORONE for the first alone. `timeout`, unless
 * NULL, bounds the whole call and is left holding the time that remains. If it runs out before any
 * datagram has come, the error is ETIMEDOUT. */
#define RDSD_MAX_BATCH 1024
struct mmsghdr;
struct timespec;
RDSD_API int rds_sendmmsg(int fd, struct mmsghdr* messages, unsigned count, int flags);
RDSD_API int rds_recvmmsg(int fd, struct mmsghdr* messages, unsigned count, int flags,
                          struct timespec* timeout);

/* Zero-copy calls, which let a program write and read payloads in the socket's own memory. A claim
 * or a borrowed datagram holds up no other call. Any thread may use its bytes, but the thread that
 * got it must end it: for others, and in a forked child, that fails with EINVAL. It also ends when
 * that thread does. Its bytes stay valid until then, even if the socket is closed.
 *
 * A socket can have RDSD_MAX_HELD of each kind at once, in 64 MiB, and a thread 1024 in all. Beyond
 * that the error is ETOOMANYREFS. */
#define RDSD_MAX_HELD 256

/* Sets `*data` to room for a datagram of up to `size` bytes. It waits and fails as rds_sendto does.
 * The room is aligned to 8 bytes, and to 4096 if `size` is at least that. */
RDSD_API int rds_claim(int fd, void** data, size_t size, int flags, const struct sockaddr* to,
                       socklen_t to_length);
/* Sends a claim's first `size` bytes, behind all that was sent or committed before, and ends the
 * claim. It never waits for room. `cookie` may be 0; `deadline_ms` is as RDSD_CMSG_DEADLINE_MS, or
 * negative for none. If it fails the claim is still held: EBADF if the descriptor has been closed,
 * EMSGSIZE if `size` is more than was claimed, EPIPE if the flow has stopped, ENOMEM if others have
 * since used up the socket's memory or destinations. */
RDSD_API int rds_commit(void* data, size_t size, uint64_t cookie, int64_t deadline_ms);
/* Ends a claim and sends nothing. */
RDSD_API int rds_abandon(void* data);

/* Takes one datagram as rds_recvfrom does, sets `*data` to its payload, which is aligned to 8
 * bytes, and returns its size. Flags: MSG_DONTWAIT, MSG_PEEK. `from` and `sender_id` may be NULL.
 */
RDSD_API ssize_t rds_borrow(int fd, const void** data, int flags, struct sockaddr* from,
                            socklen_t* from_length, uint64_t* sender_id);
/* Gives a borrowed payload back. Any order will do. */
RDSD_API int rds_release(const void* data);

RDSD_API int rds_setsockopt(int fd, int level, int option, const void* value, socklen_t length);
RDSD_API int rds_getsockopt(int fd, int level, int option, void* value, socklen_t* length);

/* SIOCRDSSETTOS and SIOCRDSGETTOS take one byte. Requests about queues, such as FIONREAD and
 * SIOCOUTQ, fail with ENOTTY as on Linux. Those that any socket takes, such as FIONBIO, work. */
RDSD_API int rds_ioctl(int fd, unsigned long request, void* argument);

/* 1 if `fd` is a socket of this library, however the process came by it, and otherwise 0. It costs
 * one system call, needs no daemon, leaves errno alone and is safe in a signal handler. */
RDSD_API int rds_is_socket(int fd);

/* For a descriptor that is closed or replaced other than by rds_close, as by dup2 or close_range:
 * drops what the library knows of the number, and closes nothing. Call it before the number is used
 * here again, and at best just before it goes, since calls in progress then carry on. It leaves
 * errno alone, and does no harm to a number that is unknown or that stays open after all. */
RDSD_API void rds_forget(int fd);

/* Returns at once. With the last descriptor the port is free and unread datagrams are dropped,
 * while the node keeps sending what it accepted for as long as SO_LINGER allows. */
RDSD_API int rds_close(int fd);

/* Waits until everything sent before the call has its outcome; for ever if `timeout_ms` is
 * negative. Returns 0 if all was acknowledged. Otherwise errno is ETIMEDOUT, or tells of the latest
 * datagram that failed since a flush last reported one:
 *   ECONNREFUSED  no socket was bound to the port
 *   ECANCELED     it was cancelled
 *   ENETUNREACH   the node has no address that reaches the destination
 *   ENOSPC        the node is at its limit of peers, connections or memory
 *   EDQUOT        the socket's user is at its limit of destinations
 *   EACCES        partitions do not allow it
 *   ETIME         its deadline passed before it left
 *   EPIPE         its flow had stopped
 *   ECONNRESET    it is in doubt */
RDSD_API int rds_flush(int fd, int timeout_ms);
RDSD_API int rds_flush_to(int fd, const struct sockaddr* to, socklen_t to_length, int timeout_ms);

/* Gives up on all that is outstanding for exactly this address and port. What had not left yet is
 * refused; what had is in doubt. */
RDSD_API int rds_cancel(int fd, const struct sockaddr* to, socklen_t to_length);

/* Lets a flow that RDSD_STOP_ON_FAILURE has stopped start again, once all in it has its outcome. */
RDSD_API int rds_resume(int fd, const struct sockaddr* to, socklen_t to_length);

struct rds_backlog {
  uint64_t datagrams; /* accepted, and still without an outcome */
  uint64_t bytes;     /* their payload */
  /* Outcomes so far. Those of one destination start again if it falls out of the socket's table
   * of 16384. */
  uint64_t acknowledged;
  uint64_t refused;
  uint64_t in_doubt;
  /* Each is 1 or 0 for a destination, and 0 for the whole socket. */
  uint32_t congested; /* its port is full */
  uint32_t down;      /* its node cannot be reached */
  uint32_t stopped;   /* see RDSD_STOP_ON_FAILURE */
  uint32_t reserved[3];
};

/* The backlog for one destination, or for the whole socket if `to` is NULL. */
RDSD_API int rds_get_backlog(int fd, const struct sockaddr* to, socklen_t to_length,
                             struct rds_backlog* backlog);

/* Ignore types and reasons that you do not know: later releases add some. */
enum rds_event_type {
  RDSD_EVENT_ACKNOWLEDGED = 1, /* `count` more datagrams, up to the one with `cookie`, arrived */
  RDSD_EVENT_REFUSED = 2,      /* the datagram with `cookie` was not delivered and never will be */
  RDSD_EVENT_IN_DOUBT = 3,     /* the datagram with `cookie` is delivered once or not at all */
  RDSD_EVENT_WRITABLE = 4,     /* after EAGAIN or ENOBUFS, the destination takes datagrams again */
  /* These three tell of each address that the socket has sent to, a ping included; the port is 0.
   * A link that is reset and comes straight back is no event. */
  RDSD_EVENT_PEER_UP = 5,        /* it has answered, for the first time or after being down */
  RDSD_EVENT_PEER_DOWN = 6,      /* dialing it has failed; datagrams wait */
  RDSD_EVENT_PEER_RESTARTED = 7, /* it has lost its state, and so its sockets */
  /* The destination's socket has closed, leaving `count` of this socket's acknowledged datagrams
   * unread. Later ones go to whichever socket replaces it. */
  RDSD_EVENT_DESTINATION_CLOSED = 8,
  /* The rest have no destination. */
  RDSD_EVENT_DAEMON_AWAY = 9,
  RDSD_EVENT_DAEMON_BACK = 10,
  RDSD_EVENT_MISSED = 11 /* `count` events of types 5 to 10 were dropped, since 4096 were unread */
};

enum rds_reason {
  RDSD_REASON_NONE = 0,
  RDSD_REASON_NO_SOCKET = 1,
  RDSD_REASON_CANCELLED = 2,
  RDSD_REASON_NO_ROUTE = 3,
  RDSD_REASON_NODE_LIMIT = 4,
  RDSD_REASON_PEER_RESTARTED = 5,
  RDSD_REASON_NODE_FAULT = 6,
  RDSD_REASON_DEADLINE = 7,
  RDSD_REASON_FLOW_STOPPED = 8,
  RDSD_REASON_USER_LIMIT = 9,
  RDSD_REASON_PARTITION = 10
};

struct rds_event {
  uint32_t type;   /* enum rds_event_type */
  uint32_t reason; /* enum rds_reason */
  uint64_t cookie; /* 0 for a datagram that was sent without one */
  uint64_t count;
  union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
  } destination;
  socklen_t destination_length;
  uint64_t reserved[3];
};

/* Turns on the socket's event queue, and returns a descriptor that polls readable while an event
 * waits. The descriptor belongs to the socket: do not read or close it. Call this before sending.
 * From then on every datagram is in exactly one event, in the order of sending per destination. */
RDSD_API int rds_event_fd(int fd);

/* Takes the next event. With none, fails with EAGAIN if `timeout_ms` is 0, waits for ever if it is
 * negative, and otherwise fails with ETIMEDOUT in the end. EINVAL if the queue is off. */
RDSD_API int rds_next_event(int fd, struct rds_event* event, int timeout_ms);

/* A few words for an enum rds_reason. */
RDSD_API const char* rds_reason_text(uint32_t reason);

/* The node's events: what happens to its peers, links, keys, memory and settings. They have nothing
 * to do with a socket's events above. docs/events.md explains each kind, and who may read it. */
enum rds_priority {
  RDSD_PRIORITY_FATAL = 0,
  RDSD_PRIORITY_URGENT = 1,
  RDSD_PRIORITY_SECURITY = 2,
  RDSD_PRIORITY_CHANGE = 3,
  RDSD_PRIORITY_INFO = 4
};

/* Later releases add kinds. The first three come from the watch itself, whatever its least
 * priority. With RDSD_NODE_MISSED, `count` events are lost, or an unknown number if that is 0. */
enum rds_node_event_kind {
  RDSD_NODE_MISSED = 1,
  RDSD_NODE_CONTACT_LOST = 2,
  RDSD_NODE_CONTACT_RESTORED = 3,
  RDSD_NODE_STARTED = 4,
  RDSD_NODE_FAULT = 5,
  RDSD_NODE_DEVICE_LOST = 6,
  RDSD_NODE_MEMORY_LOW = 7,
  RDSD_NODE_POOL_LOW = 8,
  RDSD_NODE_PEER_UP = 9,
  RDSD_NODE_PEER_DOWN = 10,
  RDSD_NODE_PEER_RESTARTED = 11,
  RDSD_NODE_RAIL_UP = 12,
  RDSD_NODE_RAIL_DOWN = 13,
  RDSD_NODE_LINK_UP = 14,
  RDSD_NODE_LINK_LOST = 15,
  RDSD_NODE_LINK_CLOSED = 16,
  RDSD_NODE_REDUNDANCY_CHANGED = 17,
  RDSD_NODE_KEY_VIOLATION = 18,
  RDSD_NODE_ADDRESS_VIOLATION = 19,
  RDSD_NODE_MANAGEMENT_KEY_VIOLATION = 20,
  RDSD_NODE_PARTITION_VIOLATION = 21,
  RDSD_NODE_PROTOCOL_VIOLATION = 22,
  RDSD_NODE_CONFIGURATION_CHANGED = 23,
  RDSD_NODE_RELOAD_REFUSED = 24,
  RDSD_NODE_SOCKET_DROPPED = 25,
  RDSD_NODE_PORT_CONGESTED = 26,
  RDSD_NODE_PORT_CLEARED = 27,
  RDSD_NODE_CREDIT_STALL = 28,
  RDSD_NODE_PEER_UNREACHABLE = 29,
  RDSD_NODE_PEER_IDLE = 30
};

#define RDSD_OVER_TCP 1
#define RDSD_OVER_RDMA 2

/* The family is AF_UNSPEC if the event has no such end, and the port 0 if only an address is meant.
 */
union rds_place {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
};

struct rds_node_event {
  uint64_t id;       /* the same for every reader, and not used again; 0 from the watch itself */
  uint32_t kind;     /* enum rds_node_event_kind */
  uint32_t priority; /* enum rds_priority */
  uint64_t count;    /* how many times it happened, since a flood is merged */
  /* Microseconds since 1970: when it first happened or began, and when it last happened. */
  int64_t first_time_us;
  int64_t time_us;
  /* For the end of congestion: how long all `count` spells took, and the longest. */
  int64_t duration_us;
  int64_t longest_us;
  int64_t uid;        /* whose socket it is about, or -1 */
  int32_t pid;        /* the process that opened that, or 0 */
  int32_t partition;  /* the sender's, or -1 */
  uint32_t transport; /* of a link: RDSD_OVER_TCP or RDSD_OVER_RDMA; otherwise 0 */
  union rds_place local;
  union rds_place remote;
  char text[260]; /* one line of printable ASCII, for people */
  uint64_t reserved[8];
};

/* Begin with the events that the node still has, and not with the next. */
#define RDSD_WATCH_HISTORY 1

/* Subscribes to the events of `least_priority` and above, at the node on which rds_socket would
 * make a socket. The watch carries on by itself when the daemon restarts. It is of no use in a
 * child of fork. On failure it returns NULL; EDQUOT means that the user has too many. */
struct rds_watch;
RDSD_API struct rds_watch* rds_watch_open(uint32_t least_priority, int flags);

/* A descriptor that polls readable while rds_watch_next has an event, or other work after which it
 * fails with EAGAIN. It belongs to the watch, and stays the same: do not read or close it. */
RDSD_API int rds_watch_fd(const struct rds_watch* watch);

/* Takes the next event, which acknowledges it. `timeout_ms` is as for rds_next_event. It also fails
 * with EINTR, and with ENETDOWN once an embedded node has ended. */
RDSD_API int rds_watch_next(struct rds_watch* watch, struct rds_node_event* event, int timeout_ms);

/* No other call on the watch may be under way. NULL is ignored. */
RDSD_API void rds_watch_close(struct rds_watch* watch);

/* Such as "link_lost" and "urgent", or "unknown". */
RDSD_API const char* rds_node_event_name(uint32_t kind);
RDSD_API const char* rds_priority_name(uint32_t priority);

/* The node's address that best reaches `to`, with port 0: an address to bind. */
RDSD_API int rds_source_for(const struct sockaddr* to, socklen_t to_length, struct sockaddr* source,
                            socklen_t* source_length);

/* Service names. A name is ASCII letters, digits, '-', '_' and '.', and begins with a letter or a
 * digit. Letter case does not count. Each partition of a node has its own. */
#define RDSD_MAX_NAME 63
#define RDSD_MAX_METADATA 64
#define RDSD_MAX_REDIRECTS 8

#define RDSD_NAME_NOT_READY 1U /* askers are told so */
#define RDSD_NAME_TAKE_OVER 2U /* from the same user, or as a full member from a limited one */

/* Fill it with zeroes first. */
struct rds_name_options {
  uint32_t flags;
  socklen_t redirect_host_length;
  /* With either, askers are sent to that node and name; NULL stands for this one. The port does not
   * count. A redirect is ready, and has no metadata. */
  const struct sockaddr* redirect_host;
  const char* redirect_name;
  const void* metadata; /* any bytes, which each answer carries */
  size_t metadata_size;
  uint64_t reserved[4];
};

/* Gives a bound socket a name until it closes, or replaces the options of one that it has.
 * `options` may be NULL. Errors:
 *   EINVAL, ENAMETOOLONG, EMSGSIZE  it is no name, it is too long, the metadata is too long
 *   ENOTCONN                        the socket is not bound
 *   EACCES                          it is a member of no partition
 *   EADDRINUSE                      another socket of its family, or of another user, has the name
 *   EDQUOT, ENOSPC                  the socket or its user, or the node, is at its limit of names
 */
RDSD_API int rds_register_name(int fd, const char* name, const struct rds_name_options* options);
/* It also succeeds if the socket does not have the name. */
RDSD_API int rds_unregister_name(int fd, const char* name);

/* Treat a status that you do not know as RDSD_SERVICE_FAILED: later releases add some. */
enum rds_service_status {
  RDSD_SERVICE_FAILED = 0, /* the host could not be asked, or its answer not read; see errno */
  RDSD_SERVICE_FOUND = 1,
  RDSD_SERVICE_UNKNOWN = 2,       /* ENOENT */
  RDSD_SERVICE_REFUSED = 3,       /* ECONNREFUSED */
  RDSD_SERVICE_NOT_READY = 4,     /* EAGAIN */
  RDSD_SERVICE_REDIRECTED = 5,    /* EREMOTE, or ELOOP after RDSD_MAX_REDIRECTS */
  RDSD_SERVICE_WRONG_VERSION = 6, /* EPROTONOSUPPORT */
  RDSD_SERVICE_TIMED_OUT = 7,     /* ETIMEDOUT */
  RDSD_SERVICE_UNSUPPORTED = 8    /* EOPNOTSUPP: the host has no name service */
};

struct rds_service {
  uint32_t status;    /* enum rds_service_status */
  uint32_t redirects; /* how many were followed */
  /* The socket, if it is found or not ready. Otherwise, with port 0, the node that a redirect leads
   * to, or else the one that has answered. Its length is 0 if none has. */
  union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
  } address;
  socklen_t address_length;
  char name[RDSD_MAX_NAME + 1]; /* the name at that address */
  /* The rest is of a socket that is found or not ready. */
  uint64_t socket_id;     /* its RDSD_SOCKET_ID */
  uint32_t partition;     /* the number */
  uint32_t limited;       /* 1 for a limited member, else 0 */
  uint32_t traffic_class; /* the number and name that its class has on its own node */
  char class_name[40];
  uint32_t metadata_size;
  char metadata[RDSD_MAX_METADATA]; /* no NUL is added */
  uint64_t reserved[4];
};

#define RDSD_RESOLVE_SIDR 1      /* ask through the RDMA connection manager, and make no link */
#define RDSD_RESOLVE_NO_FOLLOW 2 /* stop at the first redirect */
#define RDSD_RESOLVE_WAIT 4      /* keep asking while the name is unknown or not ready */

/* Asks the node at `host`, a host name or a numeric address, where the service `name` is. It asks
 * from a new socket, with the node, address and partition of `fd` unless that is -1, so the process
 * must be granted that partition now. The thread cannot be cancelled meanwhile.
 * `timeout_ms` starts once DNS has answered, and has no end if it is negative. It returns 0 only if
 * the service is found, and fills in `service` either way. Among the errors without a status are
 * EHOSTUNREACH if DNS does not know the host, EINTR, and for SIDR ENODEV and EPERM. */
RDSD_API int rds_resolve(int fd, const char* host, const char* name, int flags, int timeout_ms,
                         struct rds_service* service);

/* A word or two for an enum rds_service_status. */
RDSD_API const char* rds_service_status_text(uint32_t status);

/* One line on why this thread's last failed call failed. Valid until its next call. */
RDSD_API const char* rds_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
