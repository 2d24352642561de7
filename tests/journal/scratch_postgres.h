#ifndef ENGRAM_TESTS_JOURNAL_SCRATCH_POSTGRES_H_
#define ENGRAM_TESTS_JOURNAL_SCRATCH_POSTGRES_H_

#include <gtest/gtest.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <string>

#include "journal/postgres/postgres.h"

namespace engram::journal {

// A PostgreSQL server of this program's own, started on first use.
class ScratchPostgres {
 public:
  static const std::string& Url() {
    static const ScratchPostgres server;
    return server.url_;
  }

  static void Run(const std::string& sql) {
    ASSERT_EQ(Postgres::Connect(Url()).value()->Script(sql), absl::OkStatus());
  }
  static uint64_t Number(const char* sql) {
    return Postgres::Connect(Url()).value()->Number(sql, {}).value();
  }
  static void Clear() { Run("DROP SCHEMA IF EXISTS engram CASCADE"); }

 private:
  // The helper prints the URL, and stops the server when the pipe closes.
  ScratchPostgres() : helper_(popen("/usr/bin/python3 -B '" POSTGRES_HELPER "'", "re")) {
    std::array<char, 256> line{};
    EXPECT_NE(std::fgets(line.data(), line.size(), helper_), nullptr) << "PostgreSQL did not start";
    url_.assign(line.data(), std::strcspn(line.data(), "\n"));
  }
  ~ScratchPostgres() { pclose(helper_); }

  std::FILE* helper_;
  std::string url_;
};

}  // namespace engram::journal

#endif  // ENGRAM_TESTS_JOURNAL_SCRATCH_POSTGRES_H_
