test_program(member tutti_core member.c)
foreach(topic launchers protocol)
  script_test(${topic}.py ../tools/actor.c ../sessions/departures.c)
  set_property(TEST foreign/${topic} APPEND PROPERTY ENVIRONMENT TEST_MEMBER=$<TARGET_FILE:${member}>)
endforeach()
set_property(TEST foreign/protocol APPEND PROPERTY ENVIRONMENT
             TEST_PARTNER=$<TARGET_FILE:test_dynamic_actor>)
set_tests_properties(foreign/launchers PROPERTIES SKIP_RETURN_CODE 77)
