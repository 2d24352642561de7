find_package(SQLite3 REQUIRED)

engram_test(journal
  SOURCES group_commit_test.cc journal_test.cc memory_state_test.cc postgres_journal_test.cc
          record_test.cc replay_test.cc sqlite_erasure_test.cc sqlite_journal_test.cc
  LIBRARIES engram_engine engram_postgres engram_sqlite SQLite::SQLite3)
target_compile_definitions(journal_test PRIVATE
  POSTGRES_HELPER="${PROJECT_SOURCE_DIR}/tests/e2e/postgres.py")

# Preloaded into engramd by the end-to-end tests.
add_library(faulty_disk MODULE faulty_disk.cc)
set_target_properties(faulty_disk PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_libraries(faulty_disk PRIVATE ${CMAKE_DL_LIBS})
