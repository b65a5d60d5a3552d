/* Socket options, ioctl and fcntl. */
#include "observe.h"

static int system_setting(const char* name) {
  char text[64];
  sprintf(text, "/proc/sys/net/core/%s", name);
  const int file = open(text, O_RDONLY);
  memset(text, 0, sizeof text);
  const bool is_known = file >= 0 && read(file, text, sizeof text - 1) > 0;
  /* Older kernels show these only in the first network namespace. */
  return is_known ? (int)strtol(text, NULL, 10) : 212992;
}

static void see_buffer(const char* what, int option, const char* first, const char* most) {
  const int fd = new_socket();
  const bool starts_right = get_int(fd, SOL_SOCKET, option) == system_setting(first);
  const int asked[] = {0, 3000, 50000, 1 << 30, -1};
  int got[COUNT(asked)];
  for (size_t i = 0; i < COUNT(asked); ++i) {
    must(set_int(fd, SOL_SOCKET, option, asked[i]), "set a buffer");
    got[i] = get_int(fd, SOL_SOCKET, option);
  }
  const int cap = 2 * system_setting(most);
  see(what, "%s at first, %d for 0, %d for 3000, %d for 50000, %s for 2^30, %s for -1",
      starts_right ? first : "other", got[0], got[1], got[2], got[3] == cap ? most : "other",
      got[4] == cap ? most : "other");
}

static void see_generic_options(int fd) {
  see_call("SO_TYPE", get_int(fd, SOL_SOCKET, SO_TYPE));
  see_call("SO_DOMAIN", get_int(fd, SOL_SOCKET, SO_DOMAIN));
  see_call("SO_PROTOCOL", get_int(fd, SOL_SOCKET, SO_PROTOCOL));
  see_call("SO_ERROR", get_int(fd, SOL_SOCKET, SO_ERROR));
  see_call("SO_ACCEPTCONN", get_int(fd, SOL_SOCKET, SO_ACCEPTCONN));
  see_call("set SO_TYPE", set_int(fd, SOL_SOCKET, SO_TYPE, SOCK_DGRAM));
  const struct {
    const char* name;
    int option;
  } kept[] = {{"SO_REUSEADDR", SO_REUSEADDR},
              {"SO_KEEPALIVE", SO_KEEPALIVE},
              {"SO_BROADCAST", SO_BROADCAST},
              {"SO_PRIORITY", SO_PRIORITY},
              {"SO_TIMESTAMP", SO_TIMESTAMP}};
  for (size_t i = 0; i < COUNT(kept); ++i) {
    const int before = get_int(fd, SOL_SOCKET, kept[i].option);
    const int set = set_int(fd, SOL_SOCKET, kept[i].option, 1);
    see(kept[i].name, "%d, set %d, then %d", before, set, get_int(fd, SOL_SOCKET, kept[i].option));
  }

  struct linger linger = {-1, -1};
  socklen_t length = sizeof linger;
  must(getsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, &length), "get SO_LINGER");
  see("SO_LINGER", "%d, %d", linger.l_onoff, linger.l_linger);
  linger = (struct linger){1, 7};
  see_call("set SO_LINGER", setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof linger));

  struct timeval limit = {0, 1000000};
  see_call("SO_RCVTIMEO of a million microseconds",
           setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit));
  see_call("SO_RCVTIMEO in 4 bytes", set_int(fd, SOL_SOCKET, SO_RCVTIMEO, 1));
  set_timeout(fd, SO_RCVTIMEO, 2500);
  length = sizeof limit;
  must(getsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, &length), "get a timeout");
  see("SO_RCVTIMEO", "%ld s %ld us in %u bytes", limit.tv_sec, limit.tv_usec, length);
  see_call("SO_SNDBUF in 1 byte", setsockopt(fd, SOL_SOCKET, SO_SNDBUF, payload, 1));
  length = 2;
  see_call("get SO_SNDBUF into 2 bytes", getsockopt(fd, SOL_SOCKET, SO_SNDBUF, room, &length));
  see("that length", "%u", length);
}

void observe_options(void) {
  see_buffer("SO_SNDBUF", SO_SNDBUF, "wmem_default", "wmem_max");
  see_buffer("SO_RCVBUF", SO_RCVBUF, "rmem_default", "rmem_max");
  const int fd = new_socket();
  see_generic_options(fd);
  see_call("set an unknown option of SOL_SOCKET", set_int(fd, SOL_SOCKET, 9999, 1));
  see_call("get an unknown option of SOL_SOCKET", get_int(fd, SOL_SOCKET, 9999));
  see_call("set at level IP", set_int(fd, IPPROTO_IP, IP_TOS, 8));
  see_call("get at level IP", get_int(fd, IPPROTO_IP, IP_TOS));
  see_call("set an unknown option", set_int(fd, SOL_RDS, 99, 1));
  see_call("get an unknown option", get_int(fd, SOL_RDS, 99));

  see_call("RDS_RECVERR at first", get_int(fd, SOL_RDS, RDS_RECVERR));
  see_call("set RDS_RECVERR", set_int(fd, SOL_RDS, RDS_RECVERR, 7));
  see_call("RDS_RECVERR then", get_int(fd, SOL_RDS, RDS_RECVERR));
  see_call("set RDS_RECVERR in 1 byte", setsockopt(fd, SOL_RDS, RDS_RECVERR, payload, 1));
  socklen_t length = 3;
  see_call("get RDS_RECVERR into 3 bytes", getsockopt(fd, SOL_RDS, RDS_RECVERR, room, &length));
  length = 8;
  see_call("get RDS_RECVERR into 8 bytes", getsockopt(fd, SOL_RDS, RDS_RECVERR, room, &length));
  see("the length of RDS_RECVERR", "%u", length);
  must(bind_to(fd, address_of(hosts.near, 0)), "bind");
  send_text(fd, "nobody", address_of(hosts.far, 4999));
  await_arrival(fd, hosts.far);
  see_call("RDS_RECVERR tells nothing of an unbound port", receive_now(fd));

  see_call("set RDS_CONG_MONITOR", set_int(fd, SOL_RDS, RDS_CONG_MONITOR, 1));
  see_call("set RDS_CONG_MONITOR in 1 byte", setsockopt(fd, SOL_RDS, RDS_CONG_MONITOR, payload, 1));
  see_call("get RDS_CONG_MONITOR", get_int(fd, SOL_RDS, RDS_CONG_MONITOR));
  see_call("get RDS_CANCEL_SENT_TO", get_int(fd, SOL_RDS, RDS_CANCEL_SENT_TO));
}

static void see_transport(const char* what, int fd) {
  see(what, "%d", get_int(fd, SOL_RDS, SO_RDS_TRANSPORT));
}

static int set_transport(int fd, int transport) {
  return set_int(fd, SOL_RDS, SO_RDS_TRANSPORT, transport);
}

void observe_transport(void) {
  const int fd = new_socket();
  see_transport("at first", fd);
  see_transport("bound to a host address", socket_at(hosts.near));
  see_transport("bound to 127.0.0.1", socket_at("127.0.0.1"));
  see_transport("bound to ::1", socket_at("::1"));
  socklen_t length = 3;
  see_call("get into 3 bytes", getsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, room, &length));
  see_call("set -1", set_transport(fd, -1));
  see_call("set 3", set_transport(fd, 3));
  const int64_t wide = RDS_TRANS_TCP;
  see_call("set in 8 bytes", setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, &wide, sizeof wide));
  see_call("set RDMA in a network namespace", set_transport(new_socket(), RDS_TRANS_IB));
  see_call("set TCP", set_transport(fd, RDS_TRANS_TCP));
  see_transport("then", fd);
  see_call("set again", set_transport(fd, RDS_TRANS_TCP));
  see_call("bind an address of another host", bind_to(fd, address_of(hosts.far, 0)));
  see_call("bind port 1", bind_to(fd, address_of(hosts.near, 1)));
  see_transport("after that failure", fd);
  see_call("set once bound", set_transport(socket_at(hosts.near), RDS_TRANS_TCP));

  const int preset = new_socket();
  must(set_transport(preset, RDS_TRANS_TCP), "set the transport");
  see_call("bind 127.0.0.1 with TCP set", bind_to(preset, address_of("127.0.0.1", 0)));
  see_transport("that socket", preset);
}

static int set_tos(int fd, uint8_t tos) {
  return ioctl(fd, SIOCRDSSETTOS, &tos);
}

static void see_tos(const char* what, int fd) {
  uint8_t bytes[2] = {99, 99};
  const int returned = ioctl(fd, SIOCRDSGETTOS, bytes);
  see(what, "%d, bytes %d %d", returned, bytes[0], bytes[1]);
}

void observe_ioctls(void) {
  see_tos("TOS while unbound", new_socket());
  see_call("set TOS while unbound", set_tos(new_socket(), 4));
  see_call("set TOS on 127.0.0.1", set_tos(socket_at("127.0.0.1"), 4));
  const int fd = socket_at(hosts.near);
  const int far = far_socket_at(hosts.far);
  see_call("set TOS", set_tos(fd, 4));
  see_tos("TOS on TCP", fd);
  see_call("set TOS again", set_tos(fd, 5));
  send_text(fd, "with TOS", name_of(far));
  see_next("a datagram with TOS", far);
  see_call("set TOS after sending", set_tos(fd, 6));

  int value = 0;
  see_call("FIONREAD", ioctl(fd, FIONREAD, &value));
  see_call("SIOCOUTQ", ioctl(fd, SIOCOUTQ, &value));
  see_call("SIOCATMARK", ioctl(fd, SIOCATMARK, &value));
  see_call("isatty", isatty(fd) - 1);
  value = 1;
  see_call("FIONBIO", ioctl(fd, FIONBIO, &value));
  see_fact("it sets O_NONBLOCK", fcntl(fd, F_GETFL) & O_NONBLOCK);
  see_call("receive then", recv(fd, room, 1, 0));
  see_call("FIOCLEX", ioctl(fd, FIOCLEX));
  see_call("F_GETFD then", fcntl(fd, F_GETFD));
  see_call("FIONCLEX", ioctl(fd, FIONCLEX));
  see_call("F_GETFD again", fcntl(fd, F_GETFD));

  see_call("F_SETFL without O_NONBLOCK", fcntl(fd, F_SETFL, 0));
  set_timeout(fd, SO_RCVTIMEO, 20);
  see_call("receive waits again", recv(fd, room, 1, 0));
  see_call("F_SETFL with O_NONBLOCK", fcntl64(fd, F_SETFL, O_NONBLOCK));
  see_call("receive no longer waits", recv(fd, room, 1, 0));
  see_call("F_SETOWN", fcntl(fd, F_SETOWN, getpid()));
  see_fact("F_GETOWN", fcntl(fd, F_GETOWN) == getpid());

  struct {
    char name[16];
    int index;
    char rest[20];
  } interface = {"lo"};
  see_call("SIOCGIFINDEX", ioctl(fd, SIOCGIFINDEX, &interface));
  see("the index of lo", "%d", interface.index);
}
