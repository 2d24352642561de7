#ifndef ENGRAM_SERVER_API_METRICS_ENDPOINT_H_
#define ENGRAM_SERVER_API_METRICS_ENDPOINT_H_

#include <memory>

#include "absl/status/statusor.h"
#include "api/metrics.h"
#include "engine/engine.h"
#include "engram/security.h"

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace engram::api {

// Serves /metrics over HTTP until it is destroyed.
class MetricsEndpoint {
 public:
  static absl::StatusOr<std::unique_ptr<MetricsEndpoint>> Start(const Address& listen,
                                                                const Metrics& metrics,
                                                                const engine::Engine& engine);
  ~MetricsEndpoint();

  // With the port that was bound.
  const Address& address() const { return address_; }

 private:
  MetricsEndpoint(const Address& listen, std::shared_ptr<prometheus::Collectable> collector);

  std::shared_ptr<prometheus::Collectable> collector_;
  std::unique_ptr<prometheus::Exposer> exposer_;
  Address address_;
};

}  // namespace engram::api

#endif  // ENGRAM_SERVER_API_METRICS_ENDPOINT_H_
