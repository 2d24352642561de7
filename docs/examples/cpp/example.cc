// Usage: example [HOST:PORT]

#include <engram/client.h>

#include <iostream>

absl::Status Run(const engram::ClientOptions& options) {
  const auto client = engram::Client::Create(options);
  if (!client.ok()) return client.status();

  const auto memory = client->CreateMemory({.name = "cpp-example", .key_bits = 8, .radius = 2});
  if (!memory.ok()) return memory.status();

  const engram::Item item{.id = "a", .key = *engram::ParsePattern("10110010", 8)};
  const auto receipt = client->Store("cpp-example", item);
  if (!receipt.ok()) return receipt.status();

  const auto result = client->Recall("cpp-example", *engram::ParsePattern("1011?011", 8));
  if (!result.ok()) return result.status();
  for (const engram::Match& match : result->matches) {
    std::cout << match.item.id << " at distance " << match.distance << '\n';  // a at distance 1
  }
  return client->DropMemory("cpp-example");
}

int main(int argc, char** argv) {
  const absl::Status status = Run({.server = argc > 1 ? argv[1] : "127.0.0.1:7411"});
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
