/* A node inside the program, with no daemon. SPDX-License-Identifier: BSD-3-Clause
 *
 * Link rdsd-embedded beside rdsd. The node's sockets take all the calls of rds.h, and its peers
 * cannot tell it from a daemon. It has no keeper: what it holds ends with the process. A child of
 * fork does not have the node, and should go on to exec.
 */
#ifndef RDSD_EMBEDDED_H
#define RDSD_EMBEDDED_H

#include <rdsd/rds.h>

#ifdef __cplusplus
extern "C" {
#endif

struct rds_node;

/* The node gets no thread. It works inside the calls on its sockets that send or wait, and inside
 * rds_node_run; at other times it answers nobody. */
#define RDSD_NODE_DRIVEN 1

/* Starts a node. `options` is NULL, or rdsd's flags followed by NULL, such as
 * {"--address", "10.0.0.1", NULL} or {"--config", "node.conf", NULL}. Only with --socket can rdsctl
 * and other programs reach it.
 * From now on rds_socket makes its sockets on the oldest node that has not been stopped.
 * On failure it returns NULL, with errno and rds_last_error set. */
RDSD_API struct rds_node* rds_node_start(const char* const* options, int flags);

/* rds_socket on this node. `type_flags` may include SOCK_NONBLOCK and SOCK_CLOEXEC. */
RDSD_API int rds_node_socket(struct rds_node* node, int type_flags);

/* For a driven node: does what there is to do, after waiting up to `timeout_ms` for something, or
 * for ever if that is negative. Returns 1 if there was anything, else 0. It fails with EINTR, or
 * with ENETDOWN if the node has ended. Any number of threads may call it. */
RDSD_API int rds_node_run(struct rds_node* node, int timeout_ms);

/* For a driven node in the program's own event loop: a descriptor that polls readable when
 * rds_node_run is due. It belongs to the node: do not read or close it. */
RDSD_API int rds_node_fd(struct rds_node* node);

/* Waits until what the node's sockets have accepted has its outcome, or their SO_LINGER is over,
 * and then frees the node. Sockets that are still open hang up, and must still be closed. No send
 * on them, and no other rds_node call on the node, may be under way meanwhile. NULL is ignored. */
RDSD_API void rds_node_stop(struct rds_node* node);

#ifdef __cplusplus
}
#endif

#endif
