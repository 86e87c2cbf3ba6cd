script_test(layers.py)
script_test(interface.py call_each.c)
script_test(footprint.py ../tools/actor.c)
script_test(scripts.py)
