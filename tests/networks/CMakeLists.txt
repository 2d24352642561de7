find_package(Eigen3 CONFIG REQUIRED)
engram_test(networks
  SOURCES naive_network.cc network_capacity_test.cc network_dynamics_test.cc
          network_learning_test.cc
  LIBRARIES engram_networks Eigen3::Eigen)
