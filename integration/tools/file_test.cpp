// rds-send --file and rds-recv --file.
#include "integration/tools/support.hpp"

#include <sys/resource.h>

namespace rdsd::harness {
namespace {

using namespace std::string_literals;
namespace fs = std::filesystem;

class files : public two_nodes {
protected:
  /// A sender that has had "begun" acknowledged, and waits for more of its file.
  std::unique_ptr<child_process> start_unfinished_sender() {
    auto sender = start_on(a, send_command({"--file", "-"}), {.input_fd = input.reader.get()});
    input.write("begun");
    await_acknowledged(1);
    return sender;
  }

  void expect_old_copy_and_no_draft() const {
    EXPECT_EQ(read_file(copy), "old");
    EXPECT_EQ(std::distance(fs::directory_iterator{folder.path()}, {}), 1);
  }

  const scratch_folder folder;
  const std::string original = folder.path() / "original";
  const std::string copy = folder.path() / "copy";
  pipe_ends input;
};

TEST_F(files, files_of_any_size_arrive_identical) {
  for (const std::size_t size : {0, 1, 128 << 10, (40 << 20) + 1}) {
    const auto contents = noise(size);
    write_file(original, contents);
    const auto receiver = start_receiver({"--file", copy});
    const auto sent = send({"--file", original});
    EXPECT_EQ(sent.status, 0);
    EXPECT_EQ(sent.errors, "");
    EXPECT_EQ(receiver->wait(), 0);
    EXPECT_TRUE(same_bytes(read_file(copy), contents));
  }
}

TEST_F(files, a_dash_stands_for_the_standard_streams) {
  const auto contents = noise(500'000);
  const auto receiver = start_receiver({"--file", "-"});
  EXPECT_EQ(send({"--file", "-"}, contents).status, 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_TRUE(same_bytes(receiver->output(), contents));
}

TEST_F(files, the_chunk_format_is_as_documented) {
  const client receiver{b, 4000};
  EXPECT_EQ(send({"--file", "-"}, "abc").status, 0);
  const auto three = "\0\0\0\0\0\0\0\3"s;
  EXPECT_EQ(receiver.receive().payload, "RDSF\1\0\0\0"s + std::string(8, '\0') + three + "abc");
  EXPECT_EQ(receiver.receive().payload, "RDSF\1\1\0\0"s + three + three);
}

TEST_F(files, replacing_a_file_keeps_its_mode_and_the_links_to_it) {
  write_file(original, "old");
  fs::permissions(original, fs::perms{0750});
  fs::create_symlink(original, copy);
  const auto receiver = start_receiver({"--file", copy});
  EXPECT_EQ(send({"--file", "-"}, "new").status, 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(read_file(original), "new");
  EXPECT_EQ(fs::status(original).permissions(), fs::perms{0750});
}

TEST_F(files, other_senders_do_not_get_into_the_file) {
  const auto receiver = start_receiver({"--file", copy});
  const auto sender = start_unfinished_sender();
  EXPECT_EQ(send({"a stray message"}).status, 0);
  EXPECT_EQ(send({"--file", "-"}, "another file").status, 0);
  input.write(" and ended");
  input.writer.reset();
  EXPECT_EQ(sender->wait(), 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(read_file(copy), "begun and ended");
  EXPECT_THAT(receiver->errors(),
              AllOf(HasSubstr("not from rds-send --file"), HasSubstr("another file")));
}

TEST_F(files, a_missing_chunk_fails_the_receiver) {
  write_file(copy, "old");
  const auto receiver = start_receiver({"--file", copy});
  const client sender{a};
  sender.send(b.at(4000), "RDSF\1"s + std::string(19, '\0') + "abc");
  sender.send(b.at(4000), "RDSF\1\1\0\0\0\0\0\0\0\0\0\7"s + std::string(8, '\0'));
  EXPECT_EQ(receiver->wait(), 1);
  EXPECT_THAT(receiver->errors(), HasSubstr("at byte 7; the file is incomplete after 3 bytes"));
  expect_old_copy_and_no_draft();
}

TEST_F(files, an_interrupted_sender_fails_the_receiver) {
  write_file(copy, "old");
  const auto receiver = start_receiver({"--file", copy});
  EXPECT_EQ(start_unfinished_sender()->end_with(SIGINT), 128 + SIGINT);
  EXPECT_EQ(receiver->wait(), 1);
  EXPECT_THAT(receiver->errors(), HasSubstr("the sender gave up"));
  expect_old_copy_and_no_draft();
}

TEST_F(files, an_interrupted_receiver_leaves_nothing_behind) {
  write_file(copy, "old");
  const auto receiver = start_receiver({"--file", copy});
  const auto sender = start_unfinished_sender();
  EXPECT_EQ(receiver->end_with(SIGINT), 128 + SIGINT);
  EXPECT_THAT(receiver->errors(), HasSubstr("incomplete after 5 bytes"));
  expect_old_copy_and_no_draft();
}

TEST_F(files, a_receiver_out_of_space_fails_and_so_does_the_sender) {
  write_file(copy, "old");
  const auto limit_file_size = [] {
    const rlimit limit{1 << 20, 1 << 20};
    checked(::setrlimit(RLIMIT_FSIZE, &limit), "cannot set a limit");
  };
  const auto receiver = start_receiver({"--file", copy}, {.prepare = limit_file_size});
  EXPECT_EQ(send({"--file", "/dev/zero"}).status, 1);
  EXPECT_EQ(receiver->wait(), 1);
  EXPECT_THAT(receiver->errors(), HasSubstr("cannot write to " + copy + ": File too large"));
  expect_old_copy_and_no_draft();
}

TEST_F(files, a_bad_path_fails_before_a_socket_is_opened) {
  for (const std::string& path : {original + "/missing", folder.path().string()}) {
    for (const char* tool : {"rds-send", "rds-recv"}) {
      const auto ended = run_on(b, {tool, "--file", path, target});
      EXPECT_EQ(ended.status, 1);
      EXPECT_THAT(ended.errors, AllOf(IsOneLine(), HasSubstr(path)));
    }
  }
  EXPECT_EQ(b.counter("sockets_opened"), 0U);
}

TEST_F(files, a_terminal_shows_progress_but_never_the_file) {
  write_file(original, noise(2 << 20));
  terminal sending;
  terminal receiving;
  const auto receiver =
      start_on(b, {"rds-recv", "--file", copy, target}, {.errors_fd = receiving.device()});
  receiving.await("listening");
  EXPECT_EQ(run_on(a, send_command({"--file", original}), {.errors_fd = sending.device()}).status,
            0);
  EXPECT_THAT(sending.await("sent 2.0 MiB in"), HasSubstr("128.0 KiB of 2.0 MiB (6%)"));
  EXPECT_THAT(receiving.await("received 2.0 MiB in"), HasSubstr("128.0 KiB of 2.0 MiB (6%)"));
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(run_on(b, {"rds-recv", "--file", "-", target}, {.output_fd = sending.device()}).status,
            2);
}

} // namespace
} // namespace rdsd::harness
