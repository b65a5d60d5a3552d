#include "tests/fuzz/service_names.hpp"

#include "actors/names/name_registry.hpp"
#include "transport/rdma/sidr_reply.hpp"

namespace rdsd::fuzz {
namespace {

enum class name_step : std::uint8_t { add, remove, forget, query, answer, count };

ip_address name_address(std::size_t index) {
  constexpr std::array texts{"10.0.0.1", "127.0.0.1", "2001:db8::1", "0.0.0.0", "::"};
  return *ip_address::parse(texts.at(index));
}

name_holder fuzzed_holder(std::uint32_t number) {
  return {socket_id{number + 1},
          number % 2,
          {name_address(number % 5), static_cast<std::uint16_t>(4000 + number)},
          static_cast<std::uint16_t>(number / 10)};
}

membership fuzzed_membership(socket_id id) {
  const auto number = static_cast<std::uint32_t>(id) - 1;
  return {fuzzed_holder(number).partition, number % 3 == 2};
}

bool add_name(name_registry& names, const name_holder& holder, byte_view bytes) {
  const auto wish = parse_registration(bytes);
  if (!wish)
    return false;
  require(*parse_registration(encode_registration(*wish)) == *wish,
          "a registration survives the journal");
  const auto before = names.entries().size();
  const auto loser = names.add(holder, *wish);
  require(loser || names.entries().size() == before, "a refused registration changes nothing");
  if (loser && *loser)
    require(fuzzed_holder(static_cast<std::uint32_t>(**loser) - 1).user == holder.user,
            "nobody takes another user's name");
  return true;
}

bool put_query(const name_registry& names, membership asker, const ip_address& asked,
               byte_view bytes) {
  const auto query = parse_query(bytes);
  if (!query)
    return false;
  require(*parse_query(encode_query(*query)) == *query, "a query survives a round trip");
  const auto answer = names.look_up(query->name, asked, asker, fuzzed_membership);
  require(!answer.names_a_socket() || may_talk(asker, answer.member),
          "a lookup finds only what the asker may send to");
  const auto read = parse_name_answer(encode_name_answer(answer), asked);
  require(read && *read == answer, "the asker reads what the node answers");
  return true;
}

bool take_answer(int sidr_status, const ip_address& asked, byte_view bytes) {
  if (const auto amounts_to = rdma::answer_in_sidr_reply(sidr_status, bytes))
    require(amounts_to->size() == name_answer_bytes, "a SIDR reply gives a whole answer");
  const auto answer = parse_name_answer(bytes, asked);
  if (!answer)
    return false;
  require(*parse_name_answer(encode_name_answer(*answer), asked) == *answer,
          "an answer survives a round trip");
  require(asked.is_loopback() ||
              !(answer->where.address.is_loopback() || answer->redirect.host.is_loopback()),
          "no other host points to the asker's loopback");
  return true;
}

} // namespace

bool run_names(script& input) {
  name_registry names;
  bool is_valid = true;
  while (!input.is_over()) {
    const auto step = input.pick<name_step>();
    const auto number = input.below(20);
    const auto holder = fuzzed_holder(number);
    const auto asked = name_address(number % 3);
    const auto bytes = exact_copy(input.piece());
    if (step == name_step::add)
      is_valid &= add_name(names, holder, bytes);
    else if (step == name_step::remove)
      names.remove(holder.socket, std::string{text_of(bytes)});
    else if (step == name_step::forget)
      names.forget(holder.socket);
    else if (step == name_step::query)
      is_valid &= put_query(names, fuzzed_membership(holder.socket), asked, bytes);
    else
      is_valid &= take_answer(static_cast<int>(number), asked, bytes);
  }
  for (std::uint32_t number = 0; number < 20; ++number)
    names.forget(fuzzed_holder(number).socket);
  require(names.entries().empty(), "every name goes with its socket");
  return is_valid;
}

std::vector<seed> name_seeds() {
  const auto step = [](seed made, name_step what, std::uint8_t number, byte_view bytes) {
    return made.put(what, number).piece(text_of(bytes));
  };
  const auto query = encode_query({"orders"});
  const name_redirect away{name_address(0), "trades"};
  std::vector<seed> all;
  for (const name_registration& wish :
       {name_registration{"orders", true, false, "v=2"}, name_registration{"orders", false, true},
        name_registration{.name = "orders", .redirect = away}}) {
    auto made = step({}, name_step::add, 0, encode_registration(wish));
    made = step(made, name_step::add, 8, encode_registration(wish));
    made = step(made, name_step::query, 0, query);
    all.push_back(step(made, name_step::remove, 0, bytes_of("orders")));
  }
  for (const name_answer& answer :
       {name_answer{.status = name_status::found,
                    .where = {name_address(0), 4000},
                    .class_name = "bulk",
                    .metadata = "v=2"},
        name_answer{.status = name_status::redirected, .redirect = away},
        name_answer{name_status::refused, name_refusal::not_allowed}})
    all.push_back(step({}, name_step::answer, 0, encode_name_answer(answer)));
  return all;
}

} // namespace rdsd::fuzz
