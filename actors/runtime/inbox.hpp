#pragma once

#include <atomic>
#include <memory>
#include <utility>

namespace rdsd::rt {

/// A queue without a lock, which any thread adds to and one empties. Items come out in the order in
/// which they went in, whoever added them.
template <class Item>
class alignas(64) inbox {
public:
  inbox() = default;
  inbox(const inbox&) = delete;
  inbox& operator=(const inbox&) = delete;
  ~inbox() {
    take_all([](Item& /*unread*/) {});
  }

  /// Sequentially consistent, like `is_empty`, so that a sleeper and its waker cannot miss each
  /// other.
  void add(Item item) {
    auto* added = new node{std::move(item), newest_.load(std::memory_order_relaxed)};
    while (!newest_.compare_exchange_weak(added->next, added)) {
    }
  }

  bool is_empty() const { return newest_.load() == nullptr; }

  /// If `use` throws, the rest of what was taken is destroyed.
  template <class Use>
  void take_all(Use use) {
    if (is_empty())
      return;
    chain oldest_first;
    for (node* each = newest_.exchange(nullptr); each != nullptr;) {
      node* const older = std::exchange(each->next, oldest_first.first);
      oldest_first.first = std::exchange(each, older);
    }
    while (const auto next = oldest_first.pop())
      use(next->item);
  }

private:
  struct node {
    Item item;
    node* next = nullptr;
  };

  struct chain {
    node* first = nullptr;

    ~chain() {
      while (pop()) {
      }
    }
    std::unique_ptr<node> pop() {
      return std::unique_ptr<node>{first == nullptr ? nullptr : std::exchange(first, first->next)};
    }
  };

  std::atomic<node*> newest_{nullptr};
};

} // namespace rdsd::rt
