// A real server, and a fixture with a client of it.

#ifndef ENGRAM_TESTS_CPP_ENGRAMD_H_
#define ENGRAM_TESTS_CPP_ENGRAMD_H_

#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <string>
#include <utility>

#include "engram/client.h"

namespace engram {

class Engramd {
 public:
  Engramd() {
    EXPECT_NE(mkdtemp(data_.data()), nullptr);
    Start();
  }
  ~Engramd() {
    Kill();
    std::filesystem::remove_all(data_);
  }

  // After the first time, on the same port.
  void Start() {
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    const char* arguments[] = {ENGRAMD,       "--listen",    address_.c_str(), "--data",
                               data_.c_str(), "--log-level", "warn",           nullptr};
    char* environment[] = {nullptr};
    ASSERT_EQ(
        posix_spawn(&pid_, ENGRAMD, &actions, nullptr, const_cast<char**>(arguments), environment),
        0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE* output = fdopen(ends[0], "r");
    char address[64] = {};
    EXPECT_EQ(fscanf(output, "listening on %63s", address), 1);
    fclose(output);
    address_ = address;
  }

  void Kill() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    waitpid(std::exchange(pid_, 0), nullptr, 0);
  }

  const std::string& address() const { return address_; }

 private:
  std::string data_ = testing::TempDir() + "engram-client-XXXXXX";
  std::string address_ = "127.0.0.1:0";
  pid_t pid_ = 0;
};

class ClientTest : public testing::Test {
 protected:
  ClientTest() { client_.CreateMemory({.name = "m", .key_bits = 64}).value(); }

  uint64_t CountItems() const { return client_.GetMemory("m").value().items; }

  Engramd server_;
  Client client_ = Client::Create({.server = server_.address()}).value();
};

}  // namespace engram

#endif  // ENGRAM_TESTS_CPP_ENGRAMD_H_
