// One sender or receiver of a run. rdsd-bench starts it, as `BOARD sender|receiver INDEX`.
#include "integration/bench/worker/part.hpp"

#include <iostream>

namespace rdsd::bench {
namespace {

void play_part(const part& me) {
  switch (me.shared.via) {
  case carrier::rdsd:
  case carrier::rdsd_batch:
  case carrier::rdsd_zero_copy:
  case carrier::embedded_driven:
  case carrier::embedded_thread:
    return play_over_rdsd(me);
  case carrier::rdsd_shim:
  case carrier::rdsd_shim_buffered:
    return play_over_libc(me);
  case carrier::zeromq:
    return play_over_zeromq(me);
  case carrier::tcp:
  case carrier::tcp_polling:
  case carrier::tcp_epoll:
  case carrier::tcp_epoll_polling:
  case carrier::tcp_thread:
    return play_over_tcp(me);
  case carrier::nng:
#ifdef NNG_RELEASE
    return play_over_nng(me);
#else
    throw std::runtime_error{"this build has no nng"};
#endif
  }
}

} // namespace
} // namespace rdsd::bench

int main(int argc, char** argv) {
  using namespace rdsd::bench;
  try {
    const std::vector<std::string> arguments{argv, argv + argc};
    if (arguments.size() != 4 || !std::filesystem::exists(arguments[1]))
      throw std::runtime_error{"only rdsd-bench starts this program"};
    const auto shared = open_board(arguments[1]);
    play_part({*shared, arguments[2] == "sender", std::stoul(arguments[3])});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
