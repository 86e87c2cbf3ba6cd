foreach(topic mistakes bindings)
  script_test(${topic}.py planted.c)
endforeach()
unit_test(interval_tree.c)
target_compile_options(test_check_planted PRIVATE -O0) # each call keeps its own line
