foreach(topic figures endings timeline page bindings)
  script_test(${topic}.py subject.c)
endforeach()
script_test(findings.py subject.c planted.c)
script_test(launched.py subject.c planted.c)
set_tests_properties(profile/findings PROPERTIES RUN_SERIAL ON) # other tests would be a cause too
set_tests_properties(profile/launched PROPERTIES SKIP_RETURN_CODE 77)

unit_test(clocks.c)
target_link_libraries(test_profile_clocks PRIVATE launcher)
target_include_directories(test_profile_clocks PRIVATE ${PROJECT_SOURCE_DIR}/tools)
