# The commands in the prefix's bin/.
