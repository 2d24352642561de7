#include "bench/process.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>
#include <utility>

#include "absl/strings/str_format.h"
#include "bench/harness.h"

namespace engram::bench {

Process::Process(std::vector<std::string> command, std::string_view ready) {
  std::array<int, 2> ends{};
  Require(pipe(ends.data()) == 0, "cannot make a pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  if (posix_spawnp(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ) != 0)
    pid_ = 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  output_ = fdopen(ends[0], "r");
  for (std::array<char, 1024> buffer{}; fgets(buffer.data(), buffer.size(), output_) != nullptr;) {
    std::string line = buffer.data();
    if (line.find(ready) == std::string::npos) continue;
    line.pop_back();
    last_word_ = line.substr(line.rfind(' ') + 1);
    break;
  }
}

Process::~Process() {
  if (pid_ != 0) {
    kill(pid_, SIGTERM);
    waitpid(pid_, nullptr, 0);
  }
  fclose(output_);
}

double Process::Status(const std::string& name) const {
  std::ifstream status(absl::StrFormat("/proc/%d/status", pid_));
  for (std::string word; status >> word;) {
    if (double kibibytes = 0; word == name + ":" && status >> kibibytes) return kibibytes * 1024;
  }
  return 0;
}

Service::Service(uint32_t key_bits, std::optional<Measure> measure) {
  Restart();
  Must(client_->CreateMemory({.name = kMemory, .key_bits = key_bits, .measure = measure}));
}

double Service::Restart() {
  process_.reset();
  const std::string program = ENGRAM_BUILD_DIR "/bin/engramd";
  const double seconds = Seconds([&] {
    process_ = std::make_unique<Process>(
        std::vector<std::string>{program, "--listen=127.0.0.1:0", "--log-level=warn", "--data",
                                 directory_.path() / "data"},
        "listening on");
  });
  Require(process_->running(), "engramd did not start");
  client_ = Must(Client::Create({.server = process_->last_word()}));
  return seconds;
}

double Service::DiskBytes() const {
  double bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(directory_.path() / "data")) {
    bytes += static_cast<double>(file.file_size());
  }
  return bytes;
}

void Service::Store(const Keys& keys, size_t first_id) const {
  std::vector<Item> items(keys.size());
  for (size_t i = 0; i < items.size(); ++i) {
    items[i] = {.id = std::to_string(first_id + i), .key = keys.pattern(i)};
  }
  Must(client_->Store(kMemory, items));
}

void Service::Run(const std::string& arguments) const {
  const std::string command = absl::StrFormat("'%s/bin/engram' --server %s %s >/dev/null",
                                              ENGRAM_BUILD_DIR, process_->last_word(), arguments);
  Require(std::system(command.c_str()) == 0, command + " failed");
}

std::string Service::Write(const Keys& keys) const {
  const std::string path = directory_.path() / absl::StrFormat("%d.txt", keys.size());
  std::ofstream file(path);
  for (size_t i = 0; i < keys.size(); ++i) {
    file << FormatPattern(keys.pattern(i), Notation::kHex) << '\n';
  }
  file.close();
  sync();  // or the server's first sync would pay for this file
  return "'" + path + "'";
}

void Service::Settle() const {
  for (uint64_t before = 0;;) {
    const uint64_t now = Must(client_->GetMemory(kMemory)).ram_bytes;
    if (std::exchange(before, now) == now) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(700));
  }
}

}  // namespace engram::bench
