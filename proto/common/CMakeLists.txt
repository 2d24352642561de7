# The plain types, and on top of them their conversions to messages. The headers are in engram/,
# since that is how they are installed and included.

add_library(engram_types STATIC
  engram/checks.cc engram/json.cc engram/notation.cc engram/notation_writer.cc engram/options.cc
  engram/pattern.cc engram/status.cc engram/types.cc)
# A header, so that a new version rebuilds only the files that show it.
file(CONFIGURE OUTPUT engram/version.h CONTENT "#define ENGRAM_VERSION \"${PROJECT_VERSION}\"\n")
target_include_directories(engram_types PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
target_compile_features(engram_types PUBLIC cxx_std_20)
target_link_libraries(engram_types PUBLIC
  absl::cord absl::inlined_vector absl::status absl::statusor absl::str_format absl::strings)

add_library(engram_wire STATIC engram/wire.cc engram/wire_reflection.cc)
target_link_libraries(engram_wire PUBLIC engram_proto engram_types)
