#ifndef ENGRAM_TESTS_BENCH_PROCESS_H_
#define ENGRAM_TESTS_BENCH_PROCESS_H_

#include <sys/types.h>

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "bench/keys.h"
#include "bench/local_memory.h"
#include "engram/client.h"

namespace engram::bench {

// A server in a process of its own, which is stopped with this.
class Process {
 public:
  // Returns once the program has printed a line that holds `ready`, or has ended.
  Process(std::vector<std::string> command, std::string_view ready);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  bool running() const { return !last_word_.empty(); }
  // Of that line.
  const std::string& last_word() const { return last_word_; }
  // A line of /proc/PID/status, such as "VmRSS", in bytes.
  double Status(const std::string& name) const;

 private:
  pid_t pid_ = 0;
  FILE* output_ = nullptr;
  std::string last_word_;
};

// engramd with default settings on a scratch directory, holding one memory, kMemory.
class Service {
 public:
  static constexpr const char* kMemory = "bench";

  explicit Service(uint32_t key_bits, std::optional<Measure> measure = {});

  // Returns how long it took from starting the process until it served.
  double Restart();
  const Process& process() const { return *process_; }
  const Client& client() const { return *client_; }
  double DiskBytes() const;

  // Gives key i the id `first_id` + i.
  void Store(const Keys& keys, size_t first_id = 0) const;
  // Runs the engram command against this server, and discards what it prints.
  void Run(const std::string& arguments) const;
  // A file of one hex key a line.
  std::string Write(const Keys& keys) const;
  // Gives the merges that follow a load time to finish.
  void Settle() const;

 private:
  ScratchDirectory directory_;
  std::unique_ptr<Process> process_;
  std::optional<Client> client_;
};

}  // namespace engram::bench

#endif  // ENGRAM_TESTS_BENCH_PROCESS_H_
