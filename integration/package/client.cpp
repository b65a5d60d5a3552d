// Sends a datagram to itself at the given IPv4 address, and prints what arrives.
#include <rdsd/socket.hpp>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2)
    return 2;
  rds::socket socket{std::string{argv[1]} + ":0"};
  socket.send_to(std::string_view{"hello"}, socket.local_endpoint());
  socket.flush();
  std::cout << socket.receive().payload << '\n';
}
