engram_test(common SOURCES notation_test.cc pattern_test.cc wire_test.cc LIBRARIES engram_wire)
