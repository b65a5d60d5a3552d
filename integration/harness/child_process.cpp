#include "integration/harness/child_process.hpp"

#include "integration/harness/verdict.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <iostream>

namespace rdsd::harness {
namespace {

unique_fd memory_file(std::string_view contents = {}) {
  unique_fd file{checked(::memfd_create("stdio", MFD_CLOEXEC), "cannot make a memory file")};
  for (std::size_t done = 0; done < contents.size();)
    done +=
        static_cast<std::size_t>(checked(::pwrite(file.get(), contents.data() + done,
                                                  contents.size() - done, static_cast<off_t>(done)),
                                         "cannot store a child's input"));
  checked(::fcntl(file.get(), F_SETFL, O_APPEND), "cannot make a memory file");
  return file;
}

std::string contents_of(const unique_fd& file) {
  struct stat facts{};
  checked(::fstat(file.get(), &facts), "cannot measure a child's output");
  std::string text(static_cast<std::size_t>(facts.st_size), '\0');
  text.resize(static_cast<std::size_t>(
      checked(::pread(file.get(), text.data(), text.size(), 0), "cannot read a child's output")));
  return text;
}

/// The end of `text`, with no byte that a terminal would act on.
std::string excerpt(std::string text) {
  constexpr std::size_t most_bytes = 16384;
  if (text.size() > most_bytes)
    text.replace(0, text.size() - most_bytes, "[...]");
  for (char& each : text)
    if (each != '\n' && (each < ' ' || each > '~'))
      each = '?';
  return text;
}

std::vector<char*> null_terminated(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const auto& each : words)
    pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::filesystem::path facts_of(pid_t id) {
  return "/proc/" + std::to_string(id);
}

char state_letter(pid_t id) {
  const auto line = read_file(facts_of(id) / "stat");
  return line.at(line.rfind(')') + 2);
}

} // namespace

child_process::child_process(const std::vector<std::string>& command,
                             const child_options& options) {
  for (const auto& word : command)
    name_ += (name_.empty() ? "" : " ") + word;
  const auto environment = environment_with(options.environment);
  const auto arguments = null_terminated(command);
  const auto variables = null_terminated(environment);
  start(options, [&] {
    checked(::execvpe(arguments[0], arguments.data(), variables.data()), "cannot run it");
  });
}

child_process::child_process(std::string name, const std::function<void()>& body)
    : name_(std::move(name)) {
  start({}, body);
}

void child_process::start(const child_options& options, const std::function<void()>& body) {
  const auto input = memory_file(options.input);
  output_ = memory_file();
  errors_ = memory_file();
  const auto redirect = [](int chosen, const unique_fd& otherwise, int standard) {
    checked(::dup2(chosen >= 0 ? chosen : otherwise.get(), standard), "cannot redirect");
  };
  const pid_t parent = ::getpid();
  checked(std::fflush(nullptr), "cannot flush");
  pid_ = checked(::fork(), "cannot start " + name_);
  if (pid_ != 0)
    return;
  try {
    if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent)
      ::_exit(1);
    ::setpgid(0, 0);
    redirect(options.input_fd, input, STDIN_FILENO);
    redirect(options.output_fd, output_, STDOUT_FILENO);
    redirect(options.errors_fd, errors_, STDERR_FILENO);
    if (options.prepare)
      options.prepare();
    body();
    std::cout.flush();
    ::_exit(0);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    ::_exit(1);
  }
}

child_process::~child_process() {
  ::kill(pid_, SIGKILL);
  ::kill(-pid_, SIGKILL);
  while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
  if (!test_is_failing())
    return;
  try {
    std::cerr << "---- " << excerpt(name_) << " (process " << pid_ << ", "
              << (status_ ? "status " + std::to_string(*status_) : "not waited for") << ")\n"
              << excerpt(output()) << excerpt(errors());
  } catch (const std::exception& error) {
    record_failure(error.what());
  }
}

bool child_process::running() {
  if (status_)
    return false;
  siginfo_t news{};
  checked(::waitid(P_PID, static_cast<id_t>(pid_), &news, WEXITED | WNOHANG | WNOWAIT),
          "cannot wait for " + name_);
  if (news.si_pid != 0)
    status_ = news.si_code == CLD_EXITED ? news.si_status : 128 + news.si_status;
  return !status_;
}

void child_process::signal(int number) {
  if (running())
    checked(::kill(pid_, number), "cannot signal " + name_);
}

void child_process::pause() {
  signal(SIGSTOP);
  await_pause();
}

void child_process::await_pause() {
  wait_for(name_ + " to stop", [&] {
    siginfo_t news{};
    checked(::waitid(P_PID, static_cast<id_t>(pid_), &news, WSTOPPED | WNOHANG | WNOWAIT),
            "cannot wait for " + name_);
    return news.si_pid != 0;
  });
}

void child_process::resume() {
  signal(SIGCONT);
}

int child_process::wait(std::chrono::milliseconds limit) {
  wait_for(name_ + " to end", [&] { return !running(); }, limit);
  return status_.value_or(-1);
}

int child_process::end_with(int signal_number) {
  signal(signal_number);
  return wait();
}

std::string child_process::output() const {
  return contents_of(output_);
}

std::string child_process::errors() const {
  return contents_of(errors_);
}

finished_process run(const std::vector<std::string>& command, const child_options& options) {
  child_process child{command, options};
  const int status = child.wait();
  return {status, child.output(), child.errors()};
}

std::string output_of(const std::vector<std::string>& command, const child_options& options) {
  auto ended = run(command, options);
  if (ended.status == 0)
    return std::move(ended.output);
  std::string text;
  for (const auto& word : command)
    text += word + ' ';
  throw std::runtime_error{text + "failed: " + ended.errors};
}

bool is_asleep(pid_t id) {
  return state_letter(id) == 'S';
}

bool has_ended(pid_t id) try { return state_letter(id) == 'Z'; } catch (const std::exception&) {
  return true;
}

void kill_and_await(pid_t id) {
  checked(::kill(id, SIGKILL), "cannot kill process " + std::to_string(id));
  wait_for("a killed process to end", [id] { return has_ended(id); });
}

std::chrono::nanoseconds cpu_time(pid_t process) {
  clockid_t its_clock{};
  timespec used{};
  errno = ::clock_getcpuclockid(process, &its_clock);
  checked(errno != 0 ? -1 : ::clock_gettime(its_clock, &used), "cannot read a process's CPU time");
  return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

std::size_t open_descriptors(pid_t id) {
  const std::filesystem::directory_iterator list{facts_of(id) / "fd"};
  return static_cast<std::size_t>(std::distance(begin(list), end(list)));
}

std::size_t memory_bytes(pid_t id, const std::string& figure) {
  const auto text = read_file(facts_of(id) / "status");
  const auto at = text.find(figure + ':');
  if (at == std::string::npos)
    throw std::runtime_error{"the kernel does not report " + figure};
  return std::stoull(text.substr(at + figure.size() + 1)) * 1024;
}

} // namespace rdsd::harness
