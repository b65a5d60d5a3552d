// Passes datagrams on to another address, each with its origin put in front. It reads them where
// they arrived and writes them where they leave from, so it needs no buffer of its own.
//
//   rds-relay ADDR:PORT HOST:PORT COUNT
#include <rdsd/socket.hpp>

#include <algorithm>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: rds-relay ADDR:PORT HOST:PORT COUNT\n";
    return 2;
  }
  rds::socket socket{argv[1]};
  socket.connect(rds::endpoint::resolve(argv[2]).front());

  for (auto left = std::stoul(argv[3]); left > 0; --left) {
    const rds::borrowed_datagram in = socket.borrow();
    const std::string label = in.from().to_string() + ' ';
    rds::claim out = socket.claim(label.size() + in.bytes().size());
    const auto rest = std::ranges::copy(std::as_bytes(std::span{label}), out.bytes().begin()).out;
    std::ranges::copy(in.bytes(), rest);
    out.commit();
  }
  socket.flush();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
