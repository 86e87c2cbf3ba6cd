foreach(topic command_line endings joining output placement signals)
  script_test(${topic}.py actor.c)
endforeach()
script_test(wrappers.py)
